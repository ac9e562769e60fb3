/* Keeps the weighted sums of each site and of the whole heap, as sampled blocks come and go. */
#pragma once

#include "alloc/live_blocks.h"

/* `measure` is SITE_TIMED or SITE_OBSERVED, and `op` is the operation that took the time. */
void heap_add_time(struct record_site *site, enum op op, enum site_measure measure,
                   struct weighted time);
void heap_add_block(const struct block *block);
/* Moves the slight resizes that a block has counted to its site. */
void heap_count_resizes(struct block *block);
/* Leaves `removed` alone if the block was not sampled. */
void heap_remove_block(word address, uint64_t now, struct block *removed);
/* Undoes heap_remove_block(), for a realloc that failed. */
void heap_restore_block(const struct block *block);
void heap_reset(void);
