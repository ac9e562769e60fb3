/* A preload that counts requests for a block, so that the count does not come from wallprof. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static atomic_long requests;

void *malloc(size_t size)
{
	requests++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	requests++;
	return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	requests++;
	return __libc_realloc(block, size);
}

__attribute__((destructor)) static void print_tally(void)
{
	printf("allocations %ld\n", (long)requests);
}
