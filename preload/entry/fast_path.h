/* The allocator's fast paths. They look at the jiffy, count down, make the real call and look
 * again. They write to no cache line that another thread uses. Whatever is rarer goes to
 * dispatch.c.
 *
 * The first look comes before the counting, because the processor runs the start of the real call
 * while the counting waits for the program's stores. Without the counting, that wait is the call's.
 */
#pragma once

#include "alloc/hits.h"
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
	if (likely(!jiffy_has_fired()) && likely(sampler_count_request(own_counts(), op, size)))
		return call_in_known_jiffy(a, b, c, d, entry);
	return dispatch_request(a, b, c, d, entry, size);
}

INLINE word count_free(enum entry entry, word block, word b, word c, word d)
{
	if (unlikely(jiffy_has_fired()) || unlikely(filter_stops(block)))
		return block ? dispatch_filtered_free(block, b, c, d, entry) : 0;
	struct record_stream *const stream = &self.counts->streams[OP_FREE];
	if (likely(!arch_count_down(&stream->left)))
		return call_in_known_jiffy(block, b, c, d, entry);
	stream->left++;
	return dispatch_free(block, b, c, d, entry);
}
