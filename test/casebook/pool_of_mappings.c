/* A pool maps slabs for queries, and nothing ever resets it.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 10
 */
#include "plumbing.h"

#define SLAB MIB
enum { ACCESS = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static char *slab;
static size_t used;

static void *take(size_t size)
{
	if (!slab || used + size > SLAB) {
		slab = mmap(NULL, SLAB, ACCESS, PRIVATE, -1, 0); /* culprit */
		require(slab != MAP_FAILED);
		used = 0;
	}
	used += size;
	return slab + used - size;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int query = 0; query < 8000; query++) {
		for (int row = 0; row < 32; row++)
			fill(take(512), 512);
		work(100);
		if (fixed)
			used = 0;
	}
	report();
}
