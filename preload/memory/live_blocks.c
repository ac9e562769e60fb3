#include "memory/live_blocks.h"

#include "base/block_filter.h"
#include "base/lock.h"
#include "base/system.h"
#include "store/store.h"

#include <string.h>
#include <sys/single_threaded.h>

enum { FIRST_BITS = 8, GROWTH_BITS = 2, BUCKETS_PER_BLOCK = 2 };

static struct block *first_buckets[1 << FIRST_BITS];
static struct block first_blocks[COUNT_OF(first_buckets) / BUCKETS_PER_BLOCK];

static struct table {
	struct lock lock;
	bool given_up;
	uint32_t version; /* It is odd while the table changes. */
	uint32_t bits;
	size_t count;
	struct block **buckets;
	struct block *free_list, *unused; /* `unused` points into an array of new blocks. */
} table = {.bits = FIRST_BITS, .buckets = first_buckets, .unused = first_blocks};

/* Neighbours get neighbouring buckets, so the table is in the cache when their memory is. */
static size_t bucket_of(word address, uint32_t bits)
{
	const uint64_t page = (address >> 12) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
	return (page + (address >> 5)) % ((size_t)1 << bits);
}

struct block *live_blocks_find(word address)
{
	static struct block unsure;
	const uint32_t version = __atomic_load_n(&table.version, __ATOMIC_ACQUIRE);
	/* The size is read before the buckets, so that the index is never too large for them. */
	const uint32_t bits = __atomic_load_n(&table.bits, __ATOMIC_ACQUIRE);
	for (struct block *const *link = &table.buckets[bucket_of(address, bits)];;) {
		struct block *const block = __atomic_load_n(link, __ATOMIC_ACQUIRE);
		if (version % 2 || version != __atomic_load_n(&table.version, __ATOMIC_RELAXED))
			return &unsure;
		if (!block || block->address == address)
			return block;
		link = &block->next;
	}
}

bool live_blocks_lock(void)
{
	/* With one thread only a signal handler can meet the lock, so a plain store will do. */
	if (__libc_single_threaded && !table.lock.held && !table.given_up) {
		table.lock.held = 1;
	} else if (table.given_up || !lock_take(&table.lock)) {
		table.given_up = true;
		store_problem(PROBLEM_HEAP);
		return false;
	}
	__atomic_store_n(&table.version, table.version + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return true;
}

void live_blocks_unlock(void)
{
	__atomic_store_n(&table.version, table.version + 1, __ATOMIC_RELEASE);
	lock_release(&table.lock);
}

static void link_block(struct block **buckets, uint32_t bits, struct block *block)
{
	struct block **const bucket = &buckets[bucket_of(block->address, bits)];
	block->next = *bucket;
	*bucket = block;
}

/* One mapping holds the new buckets, and the blocks that they add room for. */
static bool grow(void)
{
	const uint32_t bits = table.bits + GROWTH_BITS;
	const size_t old_count = (size_t)1 << table.bits, new_count = (size_t)1 << bits;
	const size_t more_blocks = (new_count - old_count) / BUCKETS_PER_BLOCK;
	struct block **const buckets =
	        system_map(new_count * sizeof(void *) + more_blocks * sizeof(struct block));
	if (!buckets)
		return false;
	for (size_t i = 0; i < old_count; i++) {
		while (table.buckets[i]) {
			struct block *const block = table.buckets[i];
			table.buckets[i] = block->next;
			link_block(buckets, bits, block);
		}
	}
	table.unused = (struct block *)(buckets + new_count);
	table.buckets = buckets;
	__atomic_store_n(&table.bits, bits, __ATOMIC_RELEASE);
	return true;
}

bool live_blocks_add(const struct block *block)
{
	if (table.count * BUCKETS_PER_BLOCK >= (size_t)1 << table.bits && !grow())
		return false;
	struct block *kept = table.free_list;
	if (kept)
		table.free_list = kept->next;
	else
		kept = table.unused++;
	*kept = *block;
	link_block(table.buckets, table.bits, kept);
	table.count++;
	filter_count(block->address, 1);
	return true;
}

bool live_blocks_remove(word address, struct block *removed)
{
	struct block **link = &table.buckets[bucket_of(address, table.bits)];
	while (*link && (*link)->address != address)
		link = &(*link)->next;
	struct block *const block = *link;
	if (!block)
		return false;
	*removed = *block;
	*link = block->next;
	block->next = table.free_list;
	table.free_list = block;
	table.count--;
	filter_count(address, -1);
	return true;
}

size_t live_blocks_count(void)
{
	return __atomic_load_n(&table.count, __ATOMIC_RELAXED);
}

size_t live_blocks_copy(size_t *cursor, struct block *copies, size_t room)
{
	size_t count = 0;
	/* Half of the room is kept for the last bucket's chain. */
	for (; *cursor < (size_t)1 << table.bits && count < room / 2; ++*cursor)
		for (const struct block *block = table.buckets[*cursor]; block && count < room;
		     block = block->next)
			copies[count++] = *block;
	return count;
}

bool live_blocks_after_fork(void)
{
	const bool was_free = !table.lock.held;
	memset(first_buckets, 0, sizeof first_buckets);
	table = (struct table){
	        .bits = FIRST_BITS, .buckets = first_buckets, .unused = first_blocks};
	return was_free;
}
