/* Finds the held memory that each site's live blocks keep the allocator from giving back, and the
 * free space at the top of glibc's heap. docs/memory.md gives the method.
 *
 * Other threads may be changing the allocator's state. So glibc's chunks are read through
 * /proc/self/mem, where a bad address is only an error, and no lock of the allocator is taken. */
#pragma once

#include "record/residency.h"
#include "state/thread.h"

/* Looks up jemalloc's interface, which takes its locks. Call it outside any allocator call. */
void pinning_prepare(void);
/* A shutdown frees the blocks that pinned. So this measures as soon as much is held and the heap is
 * at rest, and pinning_measure() keeps those figures while about as much is held. */
void pinning_watch(struct thread *thread, uint64_t now);
void pinning_measure(const struct residency *residency);
