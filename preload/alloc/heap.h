/* Keeps the weighted sums of each site, as sampled blocks come and go. */
#pragma once

#include "memory/live_blocks.h"
#include "state/thread.h"

void heap_add_to_site(struct record_site *site, enum site_measure measure, struct weighted term);
/* Follows a block, and its `pages` if they need it. `is_new` is false after a failed realloc. */
void heap_add_block(struct block *block, const struct record_extent *pages, bool is_new);
/* Moves the slight resizes that a block has counted to its site. */
void heap_count_resizes(struct block *block);
/* Leaves `removed` alone if the block was not sampled. `pages` gets a copy of its extent, whose
 * serial is 0 if it had none. */
void heap_remove_block(struct thread *thread, word address, uint64_t now, struct block *removed,
                       struct record_extent *pages);
