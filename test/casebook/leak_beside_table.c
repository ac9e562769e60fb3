/* A service loads a large table, and then loses a buffer on the error path of some requests.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 1.15
 */
#include "plumbing.h"

#define TABLE (160 * MIB)

static void answer(const char *table, size_t request)
{
	char *reply = malloc(4000); /* culprit */
	require(reply != NULL);
	memcpy(reply, table + request * 4000, 4000);
	use(reply);
	work(25);
	bool failed = request % 4 == 0;
	if (failed && !fixed)
		return;
	free(reply);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	char *table = malloc(TABLE);
	fill(table, TABLE);
	for (size_t request = 0; request < 40000; request++)
		answer(table, request);
	report();
}
