/* A log filter compiles the same pattern for every line.
 *
 * batch: first
 * cause: small-calls
 * remedy: reuse
 * improves: allocations 10
 */
#include "plumbing.h"

#include <regex>

static const char PATTERN[] = "(GET|POST) /(\\w+)/(\\d+) status=([45]\\d\\d)";

static bool is_failure(const char *line)
{
	if (fixed) {
		static const std::regex kept(PATTERN);
		return std::regex_match(line, kept);
	}
	const std::regex pattern(PATTERN); /* culprit */
	return std::regex_match(line, pattern);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int i = 0; i < 12000; i++) {
		char line[64];
		snprintf(line, sizeof line, "GET /items/%d status=%d", i, 200 + i % 4 * 100);
		work(is_failure(line) ? 10 : 5);
	}
	report();
}
