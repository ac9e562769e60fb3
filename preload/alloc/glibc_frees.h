/* Tells the frees that may stall from the rest, by the chunk headers that glibc is about to read.
 * A cell does that only while it is "draining", and never over another allocator. */
#pragma once

#include "alloc/real_allocator.h"
#include "base/arch.h"
#include "record/record.h"

enum { CHUNK_PREVIOUS_IN_USE = 1, CHUNK_MAPPED = 2, CHUNK_FLAGS = 7 };

INLINE word chunk_size(word block)
{
	return ((const word *)block)[-1] & ~(word)CHUNK_FLAGS;
}

/* glibc puts a chunk this small on a list and does no more. */
INLINE bool is_fast_chunk(word block)
{
	enum { FAST_BIN_LIMIT = 128 };
	return ((const word *)block)[-1] <= FAST_BIN_LIMIT + CHUNK_FLAGS;
}

INLINE enum stream_index inspect_chunk(word block)
{
	enum { PAGE = 4096 };
	const word *const chunk = (const word *)block - 2;
	const word size = chunk_size(block);
	if (is_fast_chunk(block))
		return STREAM_FREE_DRAIN;
	if (size >= HUGE_FROM || chunk[1] & CHUNK_MAPPED)
		return STREAM_FREE_HUGE;
	const word following_size = chunk_size(block + size);
	if (((word)chunk + size + following_size) % PAGE == 0)
		return STREAM_FREE_TOP;
	const word merged =
	        size + following_size + (chunk[1] & CHUNK_PREVIOUS_IN_USE ? 0 : chunk[0]);
	return merged >= HUGE_FROM ? STREAM_FREE_MERGE : STREAM_FREE_DRAIN;
}

INLINE enum stream_index free_stream(const struct record_cell *cell, word block)
{
	const struct record_stream *const plain = &cell->meter.streams[STREAM_FREE];
	return cell->draining && plain->left <= 0 ? inspect_chunk(block) : STREAM_FREE;
}

/* Starts or stops a cell's draining. */
void drain_update(struct record_cell *cell);
