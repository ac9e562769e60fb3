/* Blocks whose pages are used. Include this after scenario.h. */
#pragma once

enum { PAGE = 4096 };
#define MIB ((size_t)1 << 20)

static inline void touch(void *block, size_t size, size_t stride)
{
	for (size_t at = 0; at < size; at += stride)
		((volatile char *)block)[at] = 1;
}

static inline __attribute__((always_inline)) void *touched(size_t size)
{
	char *block = malloc(size);
	CHECK(block);
	touch(block, size, PAGE);
	touch(block + size - 1, 1, 1);
	return block;
}
