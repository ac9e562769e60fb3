/* Private memory for wallprof's tables, since it cannot use the host's allocator.
 *
 * Pieces are cut from chunks without a lock, and are never freed. A child of fork inherits them. */
#pragma once

#include <stddef.h>

/* Returns zeroed memory that is aligned to 16 bytes, or null past the limit of 512 MiB. */
void *arena_take(size_t size);
char *arena_copy(const char *text, size_t length);
