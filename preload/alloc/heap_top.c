#include "alloc/heap_top.h"

#include "alloc/glibc_chunks.h"
#include "base/block_filter.h"
#include "memory/live_blocks.h"

#include <sys/single_threaded.h>

enum { MOST_STEPS = 16384, SMALLEST_CHUNK_BYTES = 4 * sizeof(word) };

word heap_top_block;

static struct highest_sample {
	word address;
	bool was_freed;
} highest;

/* Follows the headers upwards from a block that is in use. Returns 0 if the top is too far. */
static word last_block_from(word block)
{
	word previous = 0;
	for (int step = 0; step < MOST_STEPS; step++) {
		const word size = chunk_size_field(block) & ~(word)CHUNK_FLAGS;
		if (size < SMALLEST_CHUNK_BYTES)
			return 0;
		if (size >= (word)__curbrk - block)
			return previous;
		previous = block;
		block += size;
	}
	return 0;
}

static void set_top_block(word block)
{
	if (!live_blocks_lock())
		return;
	if (heap_top_block)
		filter_count(heap_top_block, -1);
	if (block)
		filter_count(block, 1);
	heap_top_block = block;
	live_blocks_unlock();
}

void heap_top_note_block(word address)
{
	const word end = (word)__curbrk;
	if (address < end && (address > highest.address || highest.address > end))
		highest = (struct highest_sample){.address = address};
}

/* The free of the highest sample is the last chance to start from a sound header near the top.
 * Another thread could be changing the headers. */
bool heap_top_note_free(word address, bool is_sampled)
{
	if (is_sampled && address == highest.address && !highest.was_freed &&
	    __libc_single_threaded) {
		highest.was_freed = true;
		set_top_block(address < (word)__curbrk ? last_block_from(address) : 0);
	}
	if (address != heap_top_block)
		return false;
	set_top_block(0);
	return true;
}

void heap_top_after_fork(void)
{
	heap_top_block = 0;
	highest = (struct highest_sample){0};
}
