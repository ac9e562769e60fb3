/* Memory that goes back to the kernel, by one free among many or on request. */
#include "scenario.h"

#include <malloc.h>
#include <pthread.h>

enum { HEAP_BYTES = 40 << 20, SMALLEST_BLOCK = 100 };

static void *volatile blocks[HEAP_BYTES / SMALLEST_BLOCK];

static size_t fill_heap(size_t size)
{
	const size_t count = HEAP_BYTES / size;
	for (size_t i = 0; i < count; i++)
		blocks[i] = memset(malloc(size), 1, size);
	return count;
}

/* The free blocks merge into one, which the last free joins to the top of the heap. */
static void *free_in_order(void *argument)
{
	char *rest;
	const size_t size = strtoul(argument, &rest, 10), shift = strtoul(rest, NULL, 10);
	static void *volatile in_front;
	in_front = malloc(2000 + shift);
	const size_t count = fill_heap(size);
	WALLPROF_STAGE("teardown");
	for (size_t i = 0; i < count; i++)
		free(blocks[i]);
	return in_front;
}

/* The argument is the size of the blocks, and how many bytes later they start. */
SCENARIO(main_heap)
{
	free_in_order((void *)argument);
}

SCENARIO(thread_heap)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, free_in_order, (void *)argument) == 0);
	pthread_join(thread, NULL);
}

/* The last block stays, so no free can trim the heap. */
SCENARIO(on_request)
{
	const size_t count = fill_heap(4000);
	for (size_t i = 0; i < count - 1; i++)
		free(blocks[i]);
	WALLPROF_STAGE("trim");
	CHECK(malloc_trim(0) == 1);
}
