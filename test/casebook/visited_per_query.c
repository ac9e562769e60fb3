/* Each graph search takes a zeroed mark for every node, and visits very few of them.
 *
 * batch: first
 * cause: refaults
 * remedy: reuse
 * improves: faults 5
 */
#include "plumbing.h"

enum { NODES = 10000000, QUERIES = 250, STEPS = 500 };

static void search(uint32_t *marks, uint32_t query)
{
	uint64_t node = query;
	for (int step = 0; step < STEPS; step++) {
		node = (node * 48271 + 11) % NODES;
		if (marks[node] != query)
			work(2);
		marks[node] = query;
	}
	use(marks);
}

static void *serve(void *unused)
{
	uint32_t *kept = fixed ? calloc(NODES, sizeof *kept) : NULL;
	for (uint32_t query = 1; query <= QUERIES; query++) {
		uint32_t *marks = kept ? kept : calloc(NODES, sizeof *marks); /* culprit */
		require(marks != NULL);
		search(marks, query);
		if (marks != kept)
			free(marks);
	}
	free(kept);
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_threads(2, serve);
	report();
}
