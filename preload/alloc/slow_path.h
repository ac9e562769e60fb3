/* Makes an allocator call that needs more than a count: it is timed, or its block is sampled.
 *
 * Each function takes the entry point's four arguments first, so that they stay in their registers,
 * and returns what the entry point does. */
#pragma once

#include "alloc/real_allocator.h"
#include "memory/live_blocks.h"
#include "record/record.h"

word slow_request(word a, word b, word c, word d, enum entry entry, size_t size);
word slow_free(word block, word b, word c, word d, enum entry entry);
/* Times a call that only gives memory back to the kernel, and counts it as no free. */
word slow_trim(word a, word b, word c, word d, enum entry entry);
/* Times a slight resize of a followed block. */
word slow_resize(struct block *block, size_t size);
/* Follows a block that a slight resize has moved. `old` is a copy of it from before the call. */
void slow_follow_move(const struct block *old, word address, size_t size);
