/* Measures first touch: the page faults that a program takes on first using its blocks.
 * docs/first-touch.md gives the method.
 *
 * A block owns the pages whose first byte it holds. Those that are absent when a sampled block is
 * handed out are checked again at its free, now and then before that, and for each log. Nothing is
 * asked of the kernel while the heap's lock is held. */
#pragma once

#include "alloc/live_blocks.h"
#include "state/thread.h"

/* Returns the thread's faults so far, or 0 where it does not matter if such a request takes one. */
uint64_t first_touch_count_faults(enum op op, size_t size);
/* Checks a new sampled block, whose first `resident` bytes are known to be so. `has_faulted` says
 * that first_touch_count_faults() rose during the request. */
void first_touch_begin(struct thread *thread, struct block *block, size_t resident,
                       bool has_faulted);
/* Charges a block that is about to be freed or moved. Returns how many of its first bytes are
 * resident. */
size_t first_touch_end(struct thread *thread, const struct block *block);
/* Stops following the pages of a block that has moved already. */
void first_touch_drop(const struct block *block);
/* Checks a few live blocks, if that is due, so that a killed process leaves little unchecked.
 * Returns the ticks that this took. */
uint64_t first_touch_sweep(struct thread *thread, uint64_t now);
/* Checks every live block. `vector` has RESIDENCY_PAGES bytes. */
void first_touch_settle(uint8_t *vector);

/* Few small blocks own a page, so their samples would say little. Instead a sample opens a window
 * of one page's worth of small requests, which all take the slow path. This is told of each small
 * request there, and returns whether it owns an absent page. first_touch_charge_page() follows. */
bool first_touch_in_window(struct thread *thread, struct cell *cell, word block, size_t size,
                           bool is_sampled);
void first_touch_charge_page(struct thread *thread, struct record_site *site);

void first_touch_reset(struct thread *thread);
void first_touch_after_fork(void);
