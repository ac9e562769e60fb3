/* A server returns early when an upload is rejected, and forgets to free the decoded body.
 *
 * batch: later
 * cause: growth
 * remedy: bound
 * improves: final_rss 5
 */
#include "plumbing.h"

static bool accept_upload(int number)
{
	size_t size = 2 * KIB + random() % (20 * KIB);
	char *raw = malloc(size);
	fill(raw, size);
	char *body = malloc(size); /* culprit */
	fill(body, size);
	free(raw);
	work(15);
	if (number % 5 == 0) {
		if (fixed)
			free(body);
		return false;
	}
	free(body);
	return true;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	int accepted = 0;
	for (int number = 0; number < 50000; number++)
		accepted += accept_upload(number);
	require(accepted == 40000);
	report();
}
