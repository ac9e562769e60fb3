/* Tells the frees that may stall from the rest, by the chunk headers that glibc is about to read.
 *
 * A chunk's size is in the word before its block, with flags in the low bits. Inspecting costs
 * time, so a cell does it only while a stall can have built up, and never over another allocator.
 */
#pragma once

#include "state/thread.h"

enum { CHUNK_PREVIOUS_IN_USE = 1, CHUNK_MAPPED = 2, CHUNK_THREAD_HEAP = 4, CHUNK_FLAGS = 7 };
enum { THREAD_HEAP_BYTES = 64 << 20 };

extern HIDDEN struct glibc_layout {
	word fast_header_limit; /* It is 0 where glibc has no fast bins. */
	word thread_heap_bytes; /* A thread's heap is aligned to this, which is 0 if it is not
	                           known. */
} glibc_layout;

extern void *__curbrk;

INLINE word chunk_size(word block)
{
	return ((const word *)block)[-1] & ~(word)CHUNK_FLAGS;
}

/* glibc puts a chunk this small on a list and does no more. */
INLINE bool is_fast_chunk(word block)
{
	return ((const word *)block)[-1] <= glibc_layout.fast_header_limit;
}

/* Only the top chunk ends where its heap does. A thread's heap has its size in its third word. */
INLINE bool is_end_of_heap(const word *header, word end)
{
	enum { PAGE = 4096 };
	if (!(header[1] & CHUNK_THREAD_HEAP))
		return (word)__curbrk - end < 2 * sizeof(word) ||
		       (end > (word)__curbrk && end % PAGE == 0);
	const word heap = (word)header & -glibc_layout.thread_heap_bytes;
	return end % PAGE == 0 && (!heap || end == heap + ((const word *)heap)[2]);
}

INLINE enum stream_index inspect_chunk(word block)
{
	const word *const header = (const word *)block - 2;
	const word size = chunk_size(block);
	if (is_fast_chunk(block))
		return STREAM_FREE_INSPECTED;
	if (size >= HUGE_FROM_BYTES || header[1] & CHUNK_MAPPED)
		return STREAM_FREE_HUGE;
	const word next_size = chunk_size(block + size);
	const word previous_size = header[1] & CHUNK_PREVIOUS_IN_USE ? 0 : header[0];
	/* glibc consolidates or trims only after a free that makes a chunk this large. */
	if (previous_size + size + next_size < HUGE_FROM_BYTES)
		return STREAM_FREE_INSPECTED;
	return is_end_of_heap(header, (word)header + size + next_size) ? STREAM_FREE_TOP
	                                                               : STREAM_FREE_MERGE;
}

/* Inspection begins only once the plain stream's present gap has run out. */
INLINE enum stream_index stream_of_free(struct cell *cell, word block)
{
	return cell->frees.inspecting && cell_stream(cell, STREAM_FREE)->left <= 0
	               ? inspect_chunk(block)
	               : STREAM_FREE;
}

void glibc_frees_init(void);
/* Starts or stops the inspection of a cell's frees. Call it after each sampled free. */
void glibc_frees_review(struct cell *cell);
