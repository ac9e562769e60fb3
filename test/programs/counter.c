/* A second opinion on a program's bytes: a library to preload in place of wallprof, which shares no
 * code with it. It adds the size of each successful request to the 64-bit number in the file
 * `counted`, which all the program's processes map, so the sum outlasts any way of ending. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static uint64_t *total;

/* This runs before the program can forbid it, or at the first request if that comes sooner. */
__attribute__((constructor)) static void map_total(void)
{
	if (total)
		return;
	const int fd = open("counted", O_RDWR | O_CREAT, 0600);
	if (fd < 0 || ftruncate(fd, sizeof *total) != 0)
		abort();
	total = mmap(NULL, sizeof *total, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (total == MAP_FAILED)
		abort();
	close(fd);
}

static void *counted(void *block, size_t size)
{
	map_total();
	if (block)
		__atomic_fetch_add(total, size, __ATOMIC_RELAXED);
	return block;
}

void *malloc(size_t size)
{
	return counted(__libc_malloc(size), size);
}

void *calloc(size_t count, size_t size)
{
	return counted(__libc_calloc(count, size), count * size);
}

void *realloc(void *old, size_t size)
{
	return counted(__libc_realloc(old, size), size);
}

void *memalign(size_t alignment, size_t size)
{
	return counted(__libc_memalign(alignment, size), size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return memalign(alignment, size);
}

void *valloc(size_t size)
{
	return memalign((size_t)getpagesize(), size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	if (alignment < sizeof(void *) || alignment & (alignment - 1))
		return EINVAL;
	*block = memalign(alignment, size);
	return *block ? 0 : ENOMEM;
}
