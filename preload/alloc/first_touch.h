/* Decides which pages are a sampled block's, so that their first touch can be charged to its site.
 * A block owns the pages whose first byte it holds. docs/first-touch.md gives the method. */
#pragma once

#include "alloc/entries.h"
#include "memory/live_blocks.h"
#include "state/thread.h"

/* Returns the thread's faults so far, or 0 where it does not matter if such a request takes one. */
uint64_t first_touch_count_faults(enum entry entry, size_t size);
/* Follows a new sampled block, whose first `resident` bytes are known to be so. `has_faulted` says
 * that first_touch_count_faults() rose during the request. */
void first_touch_begin(struct thread *thread, struct block *block, size_t resident,
                       bool has_faulted, bool is_new);
/* Stops following the block at an address, which is about to be freed or moved, and charges it.
 * Leaves `block` alone if it was not sampled. Returns how many of its first bytes are resident. */
size_t first_touch_end(struct thread *thread, word address, uint64_t now, struct block *block);

/* Few small blocks own a page, so their samples would say little. Instead a sample opens a window
 * of one page's worth of small requests, which all take the slow path. This is told of each small
 * request there, and returns whether it owns an absent page. If so, it is charged at once. */
bool first_touch_in_window(struct thread *thread, struct cell *cell, enum entry entry, word block,
                           size_t size, bool is_sampled);
/* Charges pages that are taken to be used, and were found with the given chance. */
void first_touch_charge_pages(struct record_site *site, uint64_t count, double chance);
