/* Programs that each have one cause of allocator time, and some that have none. */
#include "scenario.h"

#include "blocks.h"

#include <malloc.h>
#include <pthread.h>

static void compute(long steps)
{
	for (volatile long i = 0; i < steps; i++)
		continue;
}

SCENARIO(refaults)
{
	WALLPROF_STAGE("convert");
	for (int i = 0; i < 16; i++)
		free(touched(36 * MIB));
}

SCENARIO(first_touch)
{
	touched(400 * MIB);
}

SCENARIO(small_calls)
{
	enum { BLOCKS = 100 };
	void *volatile blocks[BLOCKS];
	for (int round = 0; round < 200000; round++) {
		for (size_t i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(16 + i % 3 * 16);
		for (size_t i = 0; i < BLOCKS; i++)
			free(blocks[i]);
	}
}

/* The same pages are cleared each time, so none is faulted in again. */
SCENARIO(slow_calls)
{
	for (int i = 0; i < 100000; i++) {
		void *volatile block = calloc(100000, 1);
		free(block);
	}
}

/* glibc puts off merging small free blocks until a large request comes. */
SCENARIO(stalls)
{
	enum { BLOCKS = 1 << 20, STRIDE = 40503 };
	static void *blocks[BLOCKS];
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(48);
		for (size_t i = 0; i < BLOCKS; i++)
			free(blocks[i * STRIDE % BLOCKS]);
		churn(1, 4000);
	}
}

static void *search_free_chunks(void *unused)
{
	for (int i = 0; i < 100; i++)
		malloc_trim(0);
	return unused;
}

/* With one arena, each thread holds its lock for milliseconds, while it walks a long list.
 * The free chunks span pages, because a trim may pass over smaller ones. */
SCENARIO(contention)
{
	enum { THREADS = 4, BLOCKS = 1 << 13 };
	static void *blocks[BLOCKS];
	pthread_t threads[THREADS];
	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(i % 2 ? 3 * PAGE : 16);
	for (size_t i = 1; i < BLOCKS; i += 2)
		free(blocks[i]);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, search_free_chunks, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

SCENARIO(computes)
{
	void *table = touched(8 * MIB);
	for (int i = 0; i < 20000; i++) {
		churn(10, 100);
		compute(20000);
	}
	free(table);
}

SCENARIO(waits)
{
	for (int i = 0; i < 30; i++) {
		churn(1000, 100);
		nap(10);
	}
}
