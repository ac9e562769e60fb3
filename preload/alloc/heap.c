/* A chained table of blocks, behind block_filter. A byte of the filter counts its blocks in
 * the low bits, and its top bit marks null and the link_maps that are watched. */
#include "alloc/heap.h"

#include "base/lock.h"
#include "entry/fast_path.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>
#include <sys/single_threaded.h>

enum { FILTER_WATCHED = 0x80, FILTER_STUCK = 0x7f, FIRST_BITS = 8, SHORT_LIFE_NS = 100000 };

static struct block first_blocks[1 << (FIRST_BITS - 1)], *first_buckets[1 << FIRST_BITS];

/* There are two buckets to a block. Neither is ever unmapped, so a reader needs no lock. */
static struct table {
	struct lock lock;
	uint32_t version; /* odd while blocks move */
	uint32_t bits;
	size_t count;
	struct block **buckets;
	struct block *spare, *unused; /* a list of those given back, and an array of new ones */
} table = {.bits = FIRST_BITS, .buckets = first_buckets, .unused = first_blocks};

/* Neighbours get neighbouring buckets, so the table is in the cache when their memory is. */
static size_t bucket_of(uintptr_t address, uint32_t bits)
{
	const uint64_t page = (address >> 12) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
	return (page + (address >> 5)) % ((size_t)1 << bits);
}

/* The link that leads to the block, or the null one at the end of its chain. */
static struct block **link_to(uintptr_t address)
{
	struct block **link = &table.buckets[bucket_of(address, table.bits)];
	while (*link && (*link)->address != address)
		link = &(*link)->next;
	return link;
}

static bool begin_change(void)
{
	static bool broken;
	if (__libc_single_threaded && !table.lock.held && !broken) {
		table.lock.held = 1; /* only a signal handler can meet it */
	} else if (broken || !lock_take(&table.lock)) {
		broken = true;
		store_trouble(TROUBLE_HEAP);
		return false;
	}
	__atomic_store_n(&table.version, table.version + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return true;
}

static void end_change(void)
{
	__atomic_store_n(&table.version, table.version + 1, __ATOMIC_RELEASE);
	lock_release(&table.lock);
}

bool heap_may_hold(uintptr_t address)
{
	if (*filter_byte(address) & FILTER_WATCHED)
		modules_note_free((const void *)address);
	const uint32_t version = __atomic_load_n(&table.version, __ATOMIC_ACQUIRE);
	const uint32_t bits =
	        __atomic_load_n(&table.bits, __ATOMIC_ACQUIRE); /* before the buckets */
	struct block *const *link = &table.buckets[bucket_of(address, bits)];
	for (;;) {
		const struct block *const block = __atomic_load_n(link, __ATOMIC_ACQUIRE);
		if (version % 2 || version != __atomic_load_n(&table.version, __ATOMIC_RELAXED))
			return true;
		if (!block || block->address == address)
			return block;
		link = &block->next;
	}
}

static bool make_room(void)
{
	const size_t capacity = (size_t)1 << table.bits;
	if (table.count < capacity / 2)
		return true;
	struct block **const old = table.buckets;
	struct block **const buckets =
	        system_map(4 * capacity * sizeof(void *) + 3 * capacity / 2 * sizeof(struct block));
	if (!buckets)
		return false;
	for (size_t i = 0; i < capacity; i++) {
		for (struct block *block; (block = old[i]);) {
			struct block **const bucket =
			        &buckets[bucket_of(block->address, table.bits + 2)];
			old[i] = block->next;
			block->next = *bucket;
			*bucket = block;
		}
	}
	table.unused = (struct block *)(buckets + 4 * capacity);
	table.buckets = buckets;
	__atomic_store_n(&table.bits, table.bits + 2, __ATOMIC_RELEASE);
	return true;
}

/* A Horvitz-Thompson term: `value` was seen with the given chance. */
static void weigh(struct weighted *sum, double value, double chance, double sign)
{
	const double scaled = value / chance;
	sum->sum += sign * scaled;
	sum->variance += sign * scaled * scaled * (1 - chance);
}

/* Or one lucky sample of a small block, with its great weight, would make the peak. */
static double surely(struct weighted bytes)
{
	return bytes.sum - (bytes.variance > 0 ? __builtin_sqrt(bytes.variance) : 0);
}

static void change_live(const struct block *block, double sign)
{
	struct record_heap *const heap = &record->heap;
	struct record_site *const site = block->site;
	if (site->peak_number != heap->peak_number) {
		site->measures[SITE_PEAK] = site->measures[SITE_LIVE];
		site->peak_number = heap->peak_number;
	}
	weigh(&site->measures[SITE_LIVE], (double)block->size, block->chance, sign);
	weigh(&heap->live, (double)block->size, block->chance, sign);
	if (sign > 0 && surely(heap->live) > surely(heap->peak)) {
		heap->peak = heap->live;
		heap->peak_number++;
	}
	uint8_t *const byte = filter_byte(block->address);
	if ((*byte & FILTER_STUCK) != FILTER_STUCK)
		*byte = (uint8_t)(*byte + (sign > 0 ? 1 : -1));
}

static void vacate(struct block **link)
{
	struct block *const block = *link;
	change_live(block, -1);
	*link = block->next;
	block->next = table.spare;
	table.spare = block;
	table.count--;
}

static void insert(const struct block *block)
{
	if (!make_room()) {
		store_trouble(TROUBLE_HEAP);
		return;
	}
	struct block **const link = link_to(block->address);
	if (*link)
		vacate(link); /* it was freed behind wallprof's back */
	struct block *const kept = table.spare ? table.spare : table.unused++;
	table.spare = table.spare ? kept->next : NULL;
	*kept = *block;
	kept->next = *link;
	*link = kept;
	table.count++;
	change_live(kept, 1);
}

static void count_size(const struct site_sample *sample)
{
	if (!record->heap.sizes)
		record->heap.sizes =
		        offset_of(store_take(RECORD_SIZE_BUCKETS * sizeof(struct record_size)));
	struct record_size *const sizes = object_at(record->heap.sizes);
	const size_t bucket =
	        sample->size > 1 ? (size_t)(64 - __builtin_clzll(sample->size - 1)) : 0;
	if (!sizes || bucket >= RECORD_SIZE_BUCKETS)
		return;
	weigh(&sizes[bucket].allocations, 1, sample->chance, 1);
	weigh(&sizes[bucket].bytes, (double)sample->size, sample->chance, 1);
}

void heap_add(struct record_site *site, const struct site_sample *sample, double time_chance)
{
	if (!begin_change())
		return;
	if (sample->ticks != 0)
		weigh(&site->measures[SITE_TIME], sample->ticks, time_chance, 1);
	if (sample->block) {
		record->heap.samples++;
		weigh(&site->measures[SITE_ALLOCATIONS], 1, sample->chance, 1);
		weigh(&site->measures[SITE_BYTES], (double)sample->size, sample->chance, 1);
		count_size(sample);
		insert(&(struct block){NULL, sample->block, site, sample->size, sample->chance,
		                       sample->now});
	}
	end_change();
}

void heap_remove(uintptr_t address, uint64_t now, struct block *removed)
{
	if (!begin_change())
		return;
	struct block **const link = link_to(address);
	if (*link) {
		*removed = **link;
		vacate(link);
		if (removed->born > record->since &&
		    (double)(int64_t)(now - removed->born) * host_clock.ns_per_tick < SHORT_LIFE_NS)
			weigh(&removed->site->measures[SITE_SHORT_LIVED], 1, removed->chance, 1);
	}
	end_change();
}

void heap_restore(const struct block *block)
{
	if (!begin_change())
		return;
	insert(block);
	end_change();
}

void heap_watch(const void *link_map)
{
	const bool locked = begin_change();
	*filter_byte((uintptr_t)link_map) |= FILTER_WATCHED;
	if (locked)
		end_change();
}

/* Blocks that are live stay so: they are part of the next peak. */
void heap_reset(void)
{
	struct record_heap *const heap = &record->heap;
	if (!begin_change())
		return;
	for (struct record_site *site = object_at(heap->sites); site; site = object_at(site->next))
		memset(site->measures, 0, SITE_PEAK * sizeof *site->measures);
	if (heap->sizes)
		memset(object_at(heap->sizes), 0, RECORD_SIZE_BUCKETS * sizeof(struct record_size));
	heap->peak = heap->live;
	heap->peak_number++;
	heap->samples = 0;
	end_change();
}

void heap_after_fork(void)
{
	/* Only what is set is written, to spare the child copies of pages. */
	for (size_t i = 0; (table.count || table.lock.held) && i < sizeof block_filter;
	     i += sizeof(uint64_t)) {
		const uint64_t watched = UINT64_C(0x8080808080808080);
		uint64_t bytes;
		memcpy(&bytes, block_filter + i, sizeof bytes);
		if (bytes & ~watched)
			memcpy(block_filter + i, &(uint64_t){bytes & watched}, sizeof bytes);
	}
	memset(first_buckets, 0, sizeof first_buckets);
	table = (struct table){
	        .bits = FIRST_BITS, .buckets = first_buckets, .unused = first_blocks};
}
