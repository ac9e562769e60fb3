/* Memory that goes back to the kernel, by one free among many or on request. */
#include "scenario.h"

#include <malloc.h>
#include <sys/prctl.h>

enum { BLOCK_BYTES = 900, MOST_BLOCKS = 1 << 16 };

static void *volatile blocks[MOST_BLOCKS];

static void fill_heap(size_t count)
{
	for (size_t i = 0; i < count; i++)
		blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
}

/* The free blocks merge into one, which the last free joins to the top of the heap. */
SCENARIO(in_order)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	fill_heap(MOST_BLOCKS);
	WALLPROF_STAGE("teardown");
	for (size_t i = 0; i < MOST_BLOCKS; i++)
		free(blocks[i]);
}

/* The last block stays, so no free can trim the heap. */
SCENARIO(on_request)
{
	const size_t count = 10485;
	fill_heap(count);
	for (size_t i = 0; i < count - 1; i++)
		free(blocks[i]);
	WALLPROF_STAGE("trim");
	CHECK(malloc_trim(0) == 1);
}
