/* Tells free(), from one byte, that a block is of no interest to wallprof.
 *
 * Each address hashes to a byte, which is FILTER_CLEAR for most. Its low bits count down for each
 * sampled block there that is live, and stay at zero once they reach it. Its top bit is cleared to
 * mark null, and the loader's link_maps, whose free means that a module was unloaded. Before the
 * start and after a fork every byte is zero, which stops every block. */
#pragma once

#include "base/fork_page.h"

enum { FILTER_CLEAR = 0xff, FILTER_UNMARKED = 0x80 };

/* The small multiplier gives neighbouring blocks neighbouring bytes, which share a cache line. */
INLINE uint8_t *filter_byte(word block)
{
	return &fork_page.block_filter[(uint32_t)block * 16461 >> (32 - FILTER_BITS)];
}

INLINE bool filter_stops(word block)
{
	return *filter_byte(block) != FILTER_CLEAR;
}

INLINE bool filter_is_marked(word block)
{
	return !(*filter_byte(block) & FILTER_UNMARKED);
}

/* Only one thread at a time may count. `change` is 1 or -1. */
void filter_count(word block, int change);
void filter_mark(const void *address);
/* Lets every block through. */
void filter_clear(void);
void filter_stop_all(void);
