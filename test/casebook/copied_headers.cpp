/* A router copies a list of headers for each rule, only to read it.
 *
 * batch: first
 * cause: small-calls
 * remedy: reuse
 * improves: allocations 100
 */
#include "plumbing.h"

#include <string>
#include <vector>

using Headers = std::vector<std::string>;

static bool matches(const Headers &headers, size_t rule)
{
	use(headers.data());
	return headers[rule % headers.size()].size() == rule;
}

static bool applies(const Headers &headers, size_t rule)
{
	if (fixed)
		return matches(headers, rule);
	Headers copy = headers; /* culprit */
	use(&copy);
	return matches(copy, rule);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	const Headers headers(16, "accept-language: en-GB, en;q=0.8");
	for (int request = 0; request < 40000; request++)
		for (size_t rule = 0; rule < 40; rule++)
			if (applies(headers, rule))
				work(8);
	report();
}
