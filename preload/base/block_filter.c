#include "base/block_filter.h"

#include <string.h>

enum { COUNT_MASK = FILTER_MARK - 1 };

uint8_t block_filter[1 << FILTER_BITS];

void filter_count(word block, int change)
{
	uint8_t *const byte = filter_byte(block);
	if ((*byte & COUNT_MASK) != COUNT_MASK)
		__atomic_fetch_add(byte, (uint8_t)change, __ATOMIC_RELAXED);
}

void filter_mark(const void *address)
{
	__atomic_fetch_or(filter_byte((word)address), FILTER_MARK, __ATOMIC_RELAXED);
}

void filter_clear_counts(void)
{
	/* Only bytes that change are written, which spares a child of fork copies of pages. */
	for (size_t i = 0; i < sizeof block_filter; i++)
		if (block_filter[i] & COUNT_MASK)
			block_filter[i] &= FILTER_MARK;
}

void filter_mark_all(void)
{
	memset(block_filter, FILTER_MARK, sizeof block_filter);
}
