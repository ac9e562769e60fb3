/* Tells the frees that may stall from the rest, by the chunk headers that glibc is about to read.
 *
 * A chunk's size is in the word before its block, with flags in the low bits. Inspecting costs
 * time, so a cell does it only while a stall can have built up, and never over another allocator.
 */
#pragma once

#include "state/thread.h"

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
	const word *const header = (const word *)block - 2;
	const word size = chunk_size(block);
	if (is_fast_chunk(block))
		return STREAM_FREE_INSPECTED;
	if (size >= HUGE_FROM_BYTES || header[1] & CHUNK_MAPPED)
		return STREAM_FREE_HUGE;
	/* The top chunk ends at a page boundary, and others seldom do. */
	const word next_size = chunk_size(block + size);
	if (((word)header + size + next_size) % PAGE == 0)
		return STREAM_FREE_TOP;
	const word previous_size = header[1] & CHUNK_PREVIOUS_IN_USE ? 0 : header[0];
	return previous_size + size + next_size >= HUGE_FROM_BYTES ? STREAM_FREE_MERGE
	                                                           : STREAM_FREE_INSPECTED;
}

/* Inspection begins only once the plain stream's present gap has run out. */
INLINE enum stream_index stream_of_free(struct cell *cell, word block)
{
	return cell->frees.inspecting && cell_stream(cell, STREAM_FREE)->left <= 0
	               ? inspect_chunk(block)
	               : STREAM_FREE;
}

/* Starts or stops the inspection of a cell's frees. Call it after each sampled free. */
void glibc_frees_review(struct cell *cell);
