/* Interposes the entry points that only some allocators have, such as jemalloc's mallocx.
 *
 * Programs look for these to detect the allocator, so wallprof must not export them. Instead the
 * allocator's own symbols, and the imports that are already bound to them, are pointed here. */
#pragma once

#include "alloc/entries.h"

/* `interposers` has a function for each entry from FIRST_EXTENSION on. */
void extensions_interpose(const entry_function interposers[ENTRY_COUNT]);
