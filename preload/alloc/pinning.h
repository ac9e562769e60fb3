/* Finds the held memory that each site's live blocks keep the allocator from giving back, and the
 * free space at the top of glibc's heap. docs/memory.md gives the method.
 *
 * Other threads may be changing the allocator's state. So glibc's chunks are read through
 * /proc/self/mem, where a bad address is only an error, and no lock of the allocator is taken. */
#pragma once

#include "record/residency.h"

/* Looks up jemalloc's interface, which takes its locks. Call it outside any allocator call. */
void pinning_prepare(void);
void pinning_measure(const struct residency *residency);
