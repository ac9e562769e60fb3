/* Interposes the entry points that only some allocators have, such as jemalloc's mallocx.
 *
 * Programs look for these to detect the allocator, so wallprof must not export them. Instead the
 * allocator's own symbols, and the imports that are already bound to them, are pointed here. */
#pragma once

void extensions_interpose(void);
