/* Tells free(), from one byte, that a block is of no interest to wallprof.
 *
 * Each address hashes to a byte. Its low bits count the sampled blocks there that are live, and
 * stay at their maximum once they reach it. Its top bit marks null, and the loader's link_maps,
 * whose free means that a module was unloaded. Any other block passes only by chance. */
#pragma once

#include "base/arch.h"

/* Up to a heap of a gigabyte, a larger filter would cost more in cache misses than it saves. */
enum { FILTER_BITS = 14, FILTER_MARK = 0x80 };
extern HIDDEN uint8_t block_filter[1 << FILTER_BITS];

/* The small multiplier gives neighbouring blocks neighbouring bytes, which share a cache line. */
INLINE uint8_t *filter_byte(word block)
{
	return &block_filter[(uint32_t)block * 16461 >> (32 - FILTER_BITS)];
}

/* Only one thread at a time may count. `change` is 1 or -1. */
void filter_count(word block, int change);
void filter_mark(const void *address);
void filter_clear_counts(void);
void filter_mark_all(void);
