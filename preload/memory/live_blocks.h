/* The sampled blocks that have not been freed, in a chained hash table by address.
 *
 * Changes are made between live_blocks_lock() and live_blocks_unlock(). Nothing is ever unmapped,
 * and a version number shows when blocks are moving, so a search needs no lock. */
#pragma once

#include "base/arch.h"

struct block {
	struct block *next;
	word address;
	struct record_site *site;
	size_t size;
	double chance; /* It was sampled with this chance. */
	uint64_t born;
	record_offset extent; /* It is the block's while it has the serial `born`. */
	uint16_t entry;       /* The allocator's entry point of this number made it. */
	bool is_mapped;       /* glibc has mapped it by itself. */
	/* These are for slight resizes: see resize.h. */
	bool is_resizable;
	bool grows_into_absent; /* The pages past its end were not resident. */
	uint64_t resizes, resized_bytes, largest_size;
};

/* Returns the block at the address, or null if there is none. While another thread changes the
 * table, the result may be a block that has neither a size nor a site. */
struct block *live_blocks_find(word address);

/* The lock also guards the heap's sums. Returns false if its holder is gone. The table is then
 * given up. */
bool live_blocks_lock(void);
void live_blocks_unlock(void);
/* The address must not be in the table. Returns false if there is no memory. */
bool live_blocks_add(const struct block *block);
/* Returns false, and leaves `removed` alone, if the address is not in the table. */
bool live_blocks_remove(word address, struct block *removed);
size_t live_blocks_count(void);
/* Copies the blocks from the bucket `*cursor` on, up to `room` of them, and moves the cursor.
 * Returns how many it copied, which is 0 at the end. */
size_t live_blocks_copy(size_t *cursor, struct block *copies, size_t room);
/* Returns false if a thread of the parent had the lock. */
bool live_blocks_after_fork(void);
