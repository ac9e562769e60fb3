/* The allocator's fast paths: 9 instructions for a request and 10 for a free, tail call included.
 *
 * Countdowns do the counting, and hand whatever is rare to call.c. Nothing here writes to a cache
 * line that another thread uses. */
#pragma once

#include "alloc/glibc_frees.h"
#include "alloc/real_allocator.h"
#include "state/thread.h"

/* Nonzero for the addresses of blocks that wallprof follows, for null, and for some by chance. Up
 * to a heap of a gigabyte, a larger one would cost more in cache misses than it saves. */
enum { FILTER_BITS = 14 };
extern HIDDEN uint8_t block_filter[1 << FILTER_BITS];

/* Neighbouring blocks get neighbouring bytes. */
INLINE uint8_t *filter_byte(word block)
{
	return &block_filter[(uint32_t)block * 16461 >> (32 - FILTER_BITS)];
}

/* The slow paths take the entry's arguments first, so that they stay in their registers. */
word request_slowly(word a, word b, word c, word d, enum entry entry, size_t size);
word request_followed(word block, word b, word c, word d, enum entry entry, size_t size);
word free_followed(word block, word b, word c, word d, enum entry entry);
word free_when_due(word block, word b, word c, word d, enum entry entry);

/* Counts a request, unless it needs the slow path. */
INLINE bool meter_request(struct record_meter *meter, enum op op, size_t size)
{
	if (unlikely(size >= meter->small_limit))
		return false;
	if (likely(!arch_count_down(&meter->streams[op].left))) {
		if (likely(!arch_count_down_by(&meter->bytes_left, size)))
			return true;
		meter->bytes_left += (int64_t)size;
	}
	meter->streams[op].left++;
	return false;
}

INLINE word request(enum entry entry, enum op op, size_t size, word a, word b, word c, word d)
{
	if (op == OP_REALLOC && a && unlikely(*filter_byte(a)))
		return request_followed(a, b, c, d, entry, size);
	if (likely(meter_request(&self.cell->meter, op, size)))
		return next.call[entry](a, b, c, d);
	return request_slowly(a, b, c, d, entry, size);
}

INLINE word release(enum entry entry, word block, word b, word c, word d)
{
	if (unlikely(*filter_byte(block)))
		return block ? free_followed(block, b, c, d, entry) : 0;
	struct record_cell *const cell = self.cell;
	if (likely(!arch_count_down(&cell->meter.streams[STREAM_FREE].left)))
		return next.call[entry](block, b, c, d);
	cell->meter.streams[STREAM_FREE].left++;
	if (cell->draining && is_fast_chunk(block)) {
		if (likely(!arch_count_down(&cell->meter.streams[STREAM_FREE_DRAIN].left)))
			return next.call[entry](block, b, c, d);
		cell->meter.streams[STREAM_FREE_DRAIN].left++;
	}
	return free_when_due(block, b, c, d, entry);
}

extern HIDDEN const entry_function jemalloc_interposers[];

void allocator_turn_off(void);
/* Decides, for each C++ operator, whether it is counted here or in the malloc that it calls. */
void operators_route(bool counting);
