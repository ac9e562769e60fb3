/* The allocator's fast paths take 10 instructions for a request or a free, with the tail
 * call to the real allocator. They only count down, and write to no cache line that another thread
 * uses. Whatever is rarer goes to dispatch.c. */
#pragma once

#include "alloc/flag.h"
#include "alloc/glibc_frees.h"
#include "base/block_filter.h"
#include "state/thread.h"

/* These take the entry point's arguments first, so that those stay in their registers. The block
 * of a "filtered" call is one that the block filter has stopped. */
word dispatch_request(word a, word b, word c, word d, enum entry entry, size_t size);
word dispatch_filtered_request(word block, word b, word c, word d, enum entry entry, size_t size);
word dispatch_free(word block, word b, word c, word d, enum entry entry);
word dispatch_filtered_free(word block, word b, word c, word d, enum entry entry);

word dispatch_trim(word a, word b, word c, word d, enum entry entry);
/* Starts wallprof, and attaches the calling thread, if they need it. */
void dispatch_attach(void);

/* These stand in for the functions that only some allocators have. The other entries are null. */
extern HIDDEN const entry_function counted_extensions[ENTRY_COUNT];

INLINE size_t product(size_t count, size_t size)
{
	size_t bytes;
	return unlikely(__builtin_mul_overflow(count, size, &bytes)) ? SIZE_MAX : bytes;
}

INLINE word count_request(enum entry entry, enum op op, size_t size, word a, word b, word c, word d)
{
	if (op == OP_REALLOC && a && unlikely(filter_stops(a)))
		return dispatch_filtered_request(a, b, c, d, entry, size);
	if (likely(sampler_count_request(&own_cell()->shared.counts, op, size)))
		return fast_entry(entry)(a, b, c, d);
	return dispatch_request(a, b, c, d, entry, size);
}

INLINE word count_free(enum entry entry, word block, word b, word c, word d)
{
	if (unlikely(filter_stops(block)))
		return block ? dispatch_filtered_free(block, b, c, d, entry) : 0;
	struct cell *const cell = self.cell;
	if (likely(!arch_count_down(&cell_stream(cell, STREAM_FREE)->left)))
		return fast_entry(entry)(block, b, c, d);
	cell_stream(cell, STREAM_FREE)->left++;
	if (cell->frees.inspecting && is_fast_chunk(block)) {
		if (likely(!arch_count_down(&cell_stream(cell, STREAM_FREE_INSPECTED)->left)))
			return fast_entry(entry)(block, b, c, d);
		cell_stream(cell, STREAM_FREE_INSPECTED)->left++;
	}
	return dispatch_free(block, b, c, d, entry);
}
