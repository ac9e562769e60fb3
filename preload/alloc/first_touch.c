#include "alloc/first_touch.h"

#include "alloc/glibc_chunks.h"
#include "alloc/heap.h"
#include "alloc/heap_top.h"
#include "alloc/real_allocator.h"
#include "base/config.h"
#include "base/pages.h"
#include "base/random.h"
#include "base/system.h"
#include "memory/extents.h"
#include "memory/fault_prices.h"
#include "memory/regions.h"
#include "record/levels.h"
#include "store/store.h"

/* A block of this size is followed after it is full too, since the program may give pages back. */
enum { LARGE_EXTENT_BYTES = 256 << 10 };

static uint64_t page_bytes(void)
{
	return identity.page_bytes;
}

static uint64_t page_from(uint64_t address)
{
	return (address + page_bytes() - 1) & -page_bytes();
}

/* mimalloc writes to the start of a block as it first hands it out. That faults a page which the
 * block before owns, unless the program has used that one to its end. Beside a huge block, one page
 * is too little to matter. */
uint64_t first_touch_count_faults(enum entry entry, size_t size)
{
	if (!entry_is_mimallocs(entry) || entry_ops[entry] == OP_REALLOC ||
	    size < LARGE_FROM_BYTES || size >= HUGE_FROM_BYTES)
		return 0;
	return system_usage(RUSAGE_THREAD).minor_faults;
}

/* glibc touches the end of a block in its heap as it grows, and that fault is inside the call. */
static bool grows_into_absent(const struct residency *residency, const struct block *block)
{
	const uint64_t next = page_from(block->address + block->size);
	return entry_is_glibcs(block->entry)
	               ? block->is_mapped
	               : !resident_bytes(residency, next, next + page_bytes());
}

/* glibc makes its own system calls, so its regions are known only from the headers of blocks. */
static void note_glibc_region(struct block *block)
{
	const word flags = chunk_size_field(block->address);
	const word heap = block->address & -(word)THREAD_HEAP_BYTES;
	block->is_mapped = flags & CHUNK_MAPPED;
	if (block->is_mapped && regions_hold(block->address))
		regions_set(heap, heap + THREAD_HEAP_BYTES, REGION_UNUSED);
	else if (!block->is_mapped && flags & CHUNK_THREAD_HEAP && !regions_hold(block->address))
		regions_set(heap, heap + THREAD_HEAP_BYTES, REGION_ARENA);
	if (!(flags & (CHUNK_MAPPED | CHUNK_THREAD_HEAP)))
		heap_top_note_block(block->address);
	record->memory.brk_to = page_from((uintptr_t)__curbrk);
}

NOINLINE void first_touch_begin(struct thread *thread, struct block *block, size_t resident,
                                bool has_faulted, bool is_new)
{
	const uint64_t page = page_bytes(), end = block->address + block->size;
	if (entry_is_glibcs(block->entry) && block->site->kind == SITE_HEAP &&
	    !block->site->inherited)
		note_glibc_region(block);
	/* The allocator faulted a page that is shared with the block before, so the one that is
	 * shared with the next is taken to be its fault too. */
	struct record_extent pages = {.site = offset_of(block->site),
	                              .is_mapped = block->is_mapped,
	                              .is_large = block->size >= LARGE_EXTENT_BYTES,
	                              .serial = block->born,
	                              .from = page_from(block->address),
	                              .to = has_faulted && block->address % page ? end & -page
	                                                                         : page_from(end),
	                              .size = block->size,
	                              .chance = block->chance};
	/* glibc writes a header on either side of a block, so a short one has no absent page. */
	if (record->touch.is_measured &&
	    block->size >= (entry_is_glibcs(block->entry) ? page : LARGE_FROM_BYTES)) {
		/* jemalloc starts a block of several pages anywhere within a page of its own. */
		const uint64_t start = block->address + resident;
		const struct residency residency = pages_residency(thread->residency);
		block->grows_into_absent =
		        block->is_resizable && grows_into_absent(&residency, block);
		extent_count(thread, &pages,
		             block->size >= 4 * page ? start & -page : page_from(start));
	}
	heap_add_block(block, &pages, is_new);
}

static void charge_slight_growth(struct thread *thread, const struct block *block)
{
	const uint64_t from = page_from(block->address + block->size);
	const uint64_t to = page_from(block->address + block->largest_size);
	struct record_extent grown = {
	        .site = offset_of(block->site),
	        .absent = {.from = from, .to = to, .count = (to - from) / page_bytes()},
	        .chance = 1};
	if (block->grows_into_absent && to > from)
		extent_charge_last(thread->residency, &grown);
}

NOINLINE size_t first_touch_end(struct thread *thread, word address, uint64_t now,
                                struct block *block)
{
	struct record_extent pages;
	extent_check_latest(thread);
	heap_remove_block(thread, address, now, block, &pages);
	if (!block->site)
		return 0;
	charge_slight_growth(thread, block);
	if (!pages.serial)
		return block->size;
	const struct absent_pages absent = extent_charge_last(thread->residency, &pages);
	return absent.count ? rise_between(block->address, absent.from) : block->size;
}

/* Where a thread has taken no fault since its last sample, a window would find nothing. */
static void open_window(struct thread *thread, const struct cell *cell, size_t size)
{
	struct touch_window *const window = &thread->window;
	const uint64_t faults = system_usage(RUSAGE_THREAD).minor_faults;
	if (faults == window->faults)
		return;
	window->faults = faults;
	/* The window starts at the sampled byte, which is anywhere in this request. */
	window->bytes_left =
	        (int64_t)page_bytes() + (int64_t)(random_uniform(&thread->random) * (double)size);
	window->chance = chance_of_hit((double)page_bytes() / (double)cell->small_period);
}

bool first_touch_in_window(struct thread *thread, struct cell *cell, enum entry entry, word block,
                           size_t size, bool is_sampled)
{
	struct touch_window *const window = &thread->window;
	if (entry_is_glibcs(entry) || !record->touch.is_measured)
		return false;
	if (config.stacks == STACKS_ALL)
		*window = (struct touch_window){.bytes_left = (int64_t)size, .chance = 1};
	else if (is_sampled)
		open_window(thread, cell, size);
	window->bytes_left -= (int64_t)size;
	if (window->bytes_left < 0)
		return false;
	cell->shared->counts.fast_limit = 0;
	const struct residency residency = pages_residency(thread->residency);
	struct absent_pages absent;
	return block &&
	       find_absent_pages(&residency, page_from(block), page_from(block + size), &absent) &&
	       absent.count;
}

void first_touch_charge_pages(struct record_site *site, uint64_t count, double chance)
{
	struct record_extent pages = {.absent.count = count, .chance = chance};
	fault_prices_update(0, 0);
	if (!live_blocks_lock())
		return;
	extent_charge(record, site, &pages, &(struct absent_pages){0}, page_bytes());
	live_blocks_unlock();
}
