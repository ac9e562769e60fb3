/* Finds the block whose free will shrink glibc's heap, so that this one call is timed for certain.
 * It may give back many megabytes and still be too short for a jiffy to fall in it. */
#pragma once

#include "base/arch.h"

/* This block was the last one below the free top of the heap. The block filter stops it. */
extern HIDDEN word heap_top_block;

/* This is told of each sampled block in the heap. */
void heap_top_note_block(word address);
/* This is told of each free on the slow path, and returns whether it is that of heap_top_block. */
bool heap_top_note_free(word address, bool is_sampled);
void heap_top_after_fork(void);
