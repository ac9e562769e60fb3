/* A preload that only counts calls and bytes in each thread: the floor for exact counts. */
#include <stddef.h>

void *__libc_malloc(size_t), *__libc_realloc(void *, size_t), *__libc_calloc(size_t, size_t);
void __libc_free(void *);

static __thread __attribute__((tls_model("initial-exec"), used)) struct {
	size_t requests, frees, bytes;
} counts;

void *malloc(size_t size)
{
	counts.requests++;
	counts.bytes += size;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	counts.requests++;
	counts.bytes += count * size;
	return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	counts.requests++;
	counts.bytes += size;
	return __libc_realloc(block, size);
}

void free(void *block)
{
	if (!block)
		return;
	counts.frees++;
	__libc_free(block);
}
