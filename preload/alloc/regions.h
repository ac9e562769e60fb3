/* Keeps the address ranges that the allocator has mapped, so that a census can tell them from the
 * program's own mappings. The heap that grows by brk() has a name, and needs no range.
 *
 * glibc's thread heaps are known by the sampled blocks in them. Any other allocator has its imports
 * of mmap() and munmap() routed through here. */
#pragma once

#include "alloc/live_blocks.h"

void regions_init(void);
/* Learns where a new sampled block lies, and sets its `is_mapped`. */
void regions_note_block(struct block *block);
/* Puts the ranges into a new record. */
void regions_after_fork(void);
