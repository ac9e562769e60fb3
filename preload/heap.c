/* An open-addressed table of blocks, behind block_filter. A byte of the filter counts its blocks in
 * the low bits, and its top bit marks null and the link_maps that are watched. */
#include "heap.h"

#include "allocator.h"
#include "modules.h"
#include "store.h"

#include <string.h>
#include <sys/mman.h>

enum { FILTER_WATCHED = 0x80, FILTER_STUCK = 0x7f, FIRST_BITS = 7, SHORT_LIFE_NS = 100000 };

static struct block first_slots[1 << FIRST_BITS];

static struct table {
	struct lock lock;
	uint32_t version; /* odd while blocks move */
	uint32_t bits;
	size_t count;
	struct block *slots;
} table = {.bits = FIRST_BITS, .slots = first_slots};

static size_t home_of(uintptr_t address, uint32_t bits)
{
	return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* The block's slot, or the empty one where it would go. */
static struct block *slot_of(struct block *slots, uint32_t bits, uintptr_t address)
{
	size_t at = home_of(address, bits);
	while (slots[at].address && slots[at].address != address)
		at = (at + 1) % ((size_t)1 << bits);
	return &slots[at];
}

static bool begin_change(void)
{
	static bool broken;
	if (broken || !lock_take(&table.lock)) {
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
	const uint32_t bits = __atomic_load_n(&table.bits, __ATOMIC_ACQUIRE); /* before the slots */
	const bool found = slot_of(table.slots, bits, address)->address;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return found || version % 2 || version != __atomic_load_n(&table.version, __ATOMIC_RELAXED);
}

static bool make_room(void)
{
	const size_t capacity = (size_t)1 << table.bits;
	if (table.count < capacity / 2)
		return true;
	struct block *const old = table.slots, *const slots =
	                                               system_map(4 * capacity * sizeof *slots);
	if (!slots)
		return false;
	for (size_t i = 0; i < capacity; i++)
		if (old[i].address)
			*slot_of(slots, table.bits + 2, old[i].address) = old[i];
	table.slots = slots;
	__atomic_store_n(&table.bits, table.bits + 2, __ATOMIC_RELEASE);
	if (old != first_slots)
		sys(madvise, old, capacity * sizeof *old, MADV_DONTNEED); /* it may still be read */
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
	if (surely(heap->live) > surely(heap->peak)) {
		heap->peak = heap->live;
		heap->peak_number++;
	}
	uint8_t *const byte = filter_byte(block->address);
	if ((*byte & FILTER_STUCK) != FILTER_STUCK)
		__atomic_fetch_add(byte, sign > 0 ? 1 : UINT8_MAX, __ATOMIC_RELAXED);
}

static void insert(const struct block *block)
{
	if (!make_room()) {
		store_trouble(TROUBLE_HEAP);
		return;
	}
	struct block *const slot = slot_of(table.slots, table.bits, block->address);
	if (slot->address)
		change_live(slot, -1); /* it was freed behind wallprof's back */
	else
		table.count++;
	*slot = *block;
	change_live(block, 1);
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
		insert(&(struct block){sample->block, site, sample->size, sample->chance,
		                       clock_now()});
	}
	end_change();
}

/* Closes the hole by moving back the blocks that had to pass it. */
static void vacate(struct block *slot)
{
	const size_t mask = ((size_t)1 << table.bits) - 1;
	size_t hole = (size_t)(slot - table.slots);
	for (size_t at = (hole + 1) & mask; table.slots[at].address; at = (at + 1) & mask) {
		if (((at - home_of(table.slots[at].address, table.bits)) & mask) >=
		    ((at - hole) & mask)) {
			table.slots[hole] = table.slots[at];
			hole = at;
		}
	}
	table.slots[hole].address = 0;
	table.count--;
}

void heap_remove(uintptr_t address, struct block *removed)
{
	if (!begin_change())
		return;
	struct block *const slot = slot_of(table.slots, table.bits, address);
	if (slot->address) {
		*removed = *slot;
		vacate(slot);
		change_live(removed, -1);
		if (removed->born > record->since &&
		    (double)(clock_now() - removed->born) * host_clock.ns_per_tick < SHORT_LIFE_NS)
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
	__atomic_fetch_or(filter_byte((uintptr_t)link_map), FILTER_WATCHED, __ATOMIC_RELAXED);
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
	if (table.slots != first_slots && !table.lock.held)
		sys(munmap, table.slots, sizeof *table.slots << table.bits);
	/* Only what is set is written, to spare the child copies of pages. */
	for (size_t i = 0; (table.count || table.lock.held) && i < sizeof block_filter;
	     i += sizeof(uint64_t)) {
		const uint64_t watched = UINT64_C(0x8080808080808080);
		uint64_t bytes;
		memcpy(&bytes, block_filter + i, sizeof bytes);
		if (bytes & ~watched)
			memcpy(block_filter + i, &(uint64_t){bytes & watched}, sizeof bytes);
	}
	memset(first_slots, 0, sizeof first_slots);
	table = (struct table){.bits = FIRST_BITS, .slots = first_slots};
}
