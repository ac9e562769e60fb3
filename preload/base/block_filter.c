#include "base/block_filter.h"

#include <string.h>

void filter_count(word block, int change)
{
	uint8_t *const byte = filter_byte(block);
	if (*byte % FILTER_UNMARKED)
		__atomic_fetch_sub(byte, (uint8_t)change, __ATOMIC_RELAXED);
}

void filter_mark(const void *address)
{
	__atomic_fetch_and(filter_byte((word)address), FILTER_UNMARKED - 1, __ATOMIC_RELAXED);
}

void filter_clear(void)
{
	memset(fork_page.block_filter, FILTER_CLEAR, sizeof fork_page.block_filter);
	filter_mark(NULL); /* free(NULL) is not counted as a call. */
}

void filter_stop_all(void)
{
	memset(fork_page.block_filter, 0, sizeof fork_page.block_filter);
}
