/* Makes an allocator call that needs more than a count: it is timed, or its block is sampled.
 *
 * Each function takes the entry point's four arguments first, so that they stay in their registers,
 * and returns what the entry point does. */
#pragma once

#include "alloc/real_allocator.h"
#include "record/record.h"

word slow_request(word a, word b, word c, word d, enum entry entry, size_t size);
word slow_free(word block, word b, word c, word d, enum entry entry);
/* Times a call that only gives memory back to the kernel, and counts it as no free. */
word slow_trim(word a, word b, word c, word d, enum entry entry);
/* Sends the call before a sample through the probe, and throws its time away. */
word warm_up_probe(word a, word b, word c, word d, enum entry entry, struct record_stream *stream);

/* Returns the first of the streams for requests of this size. */
INLINE enum stream_index size_class_streams(size_t size)
{
	if (size < LARGE_FROM_BYTES)
		return STREAM_SMALL;
	return size < HUGE_FROM_BYTES ? STREAM_LARGE : STREAM_HUGE;
}
