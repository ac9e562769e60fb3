/* Follows the pages of sampled blocks, mappings and stacks. docs/first-touch.md gives the method.
 *
 * The pages that are absent when an extent begins are checked again now and then, at its end, and
 * for each log. Those that have appeared are first touch, and make its site's resident bytes.
 * Nothing is asked of the kernel while the heap's lock is held. A `vector` has RESIDENCY_PAGES
 * bytes. */
#pragma once

#include "memory/ranges.h"
#include "state/thread.h"

/* A new block has usually been filled by the time that its thread allocates or frees another. */
void extent_check_latest(struct thread *thread);
/* Fills in the `absent` and `missing` of a draft, of which nothing below `from` is absent. */
void extent_count(struct thread *thread, struct record_extent *draft, uint64_t from);
/* The same for a new mapping that mincore() would wrongly show as touched already. */
void extent_count_none(struct thread *thread, struct record_extent *draft);

/* The caller has the heap's lock for these. A large extent is also found by its addresses. */

/* Follows a draft, whose `block` is 0 unless it is of the heap. Returns 0 if there is no room. */
record_offset extent_add(const struct record_extent *draft, word block);
/* Returns null unless the extent still has the serial. */
struct record_extent *extent_at(record_offset offset, uint64_t serial);
/* Returns a large extent that overlaps the range, or null. */
struct record_extent *extent_within(uintptr_t from, uintptr_t to);
/* Stops following an extent, and leaves its site's levels as they are. */
void extent_remove(struct record_extent *extent);
/* Makes a large extent, and its site's levels, smaller by a piece at one end. */
void extent_trim(struct record_extent *extent, uintptr_t from, uintptr_t to, uint64_t absent_pages);
/* Notes that the program is giving so many resident pages of a range back. */
void extent_note_drop(struct record_extent *extent, uintptr_t from, uintptr_t to, double pages);

/* Charges a copy of an extent that has been removed. Returns what is still absent. */
struct absent_pages extent_charge_last(uint8_t *vector, struct record_extent *copy);
void extent_check(uint8_t *vector, struct record_extent *extent);
void extents_check_all(uint8_t *vector);
/* Checks the next few in turn. */
void extents_sweep(uint8_t *vector);

/* Forgets all extents. Returns the large ones that the parent had, for the caller to free. */
struct ranges extents_after_fork(void);
