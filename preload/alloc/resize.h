/* Keeps a buffer that grows by many small reallocs cheap to follow.
 *
 * Once a sampled block has grown, it is followed for certain. A later realloc that changes its size
 * only slightly is then no new sample: the block keeps its size and site, and counts the request.
 */
#pragma once

#include "memory/live_blocks.h"

enum { SLIGHT_FRACTION = 32 };

INLINE bool is_slight_resize(const struct block *block, size_t size)
{
	const size_t slack = block->size / SLIGHT_FRACTION;
	return block->is_resizable && size - (block->size - slack) <= 2 * slack;
}

/* Only the thread that is resizing the block writes these members. */
INLINE void count_slight_resize(struct block *block, size_t size)
{
	block->resizes++;
	block->resized_bytes += size;
	block->largest_size = GREATER(block->largest_size, size);
}
