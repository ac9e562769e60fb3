#include "alloc/first_touch.h"

#include "alloc/real_allocator.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/pages.h"
#include "base/random.h"
#include "base/system.h"
#include "record/touch.h"
#include "store/store.h"

enum { FIRST_PRICED_PAGES = 1024, MOST_PAGES_PER_PRICE = 8192, PRICE_REST_NS = 1000000 };
enum { FIRST_PRICED_HUGE = 16, MOST_HUGE_PER_PRICE = 128 };
enum { SWEEP_NS = 100000, REST_PER_SWEEP = 1000, LEAST_REST_NS = 20000000 };

static struct {
	record_offset unused, swept;
	uint64_t sweep_due, timed_at;
	struct lock pricing;
	struct price {
		double due, weights; /* It is timed again when this much has been touched. */
	} small, huge;
} state;

static uint64_t page_bytes(void)
{
	return record->identity.page_bytes;
}

static uint64_t page_from(uint64_t address)
{
	return (address + page_bytes() - 1) & -page_bytes();
}

/* Each timing counts for the pages that it stands for. One that was interrupted is clipped. */
static void add_timing(double *mean, struct price *price, double ticks, double pages)
{
	if (ticks <= 0)
		return;
	if (*mean > 4 * ticks)
		price->weights = 0;
	else if (*mean > 0)
		ticks = LESSER(ticks, 4 * *mean);
	price->weights += pages;
	*mean += (ticks - *mean) * pages / price->weights;
}

/* The price of a fault drifts, so it is timed as the pages add up: often at first, then steadily.
 */
static void update_prices(double more_pages, double more_huge)
{
	struct record_touch *const touch = &record->touch;
	const double pages = touch->pages.sum + more_pages;
	if ((pages < state.small.due && more_huge == 0) || !lock_try(&state.pricing))
		return;
	/* Soon after a timing, the next would get the same pages back, still in the cache. */
	const bool is_thorough = pages >= FIRST_PRICED_PAGES;
	if (pages >= state.small.due && clock_ns(clock_now() - state.timed_at) > PRICE_REST_NS) {
		const double stride =
		        LESSER(GREATER(pages / 3, FIRST_PRICED_PAGES), MOST_PAGES_PER_PRICE);
		add_timing(&touch->fault_ticks, &state.small, pages_time_fault(is_thorough),
		           is_thorough ? stride : 1);
		state.small.due = pages + stride;
		state.timed_at = clock_now();
	}
	state.huge.due -= more_huge;
	if (state.huge.due < 0) {
		state.huge.due =
		        LESSER(GREATER(state.huge.weights, FIRST_PRICED_HUGE), MOST_HUGE_PER_PRICE);
		add_timing(&touch->huge_ticks, &state.huge, pages_time_huge_fault(),
		           state.huge.due);
	}
	lock_release(&state.pricing);
}

/* Asks the kernel about a copy of a fresh block, and times faults if what it finds calls for that.
 */
static struct absent_pages check(const struct record_fresh_block *block, uint8_t *vector)
{
	const struct residency residency = pages_residency(vector);
	struct absent_pages now;
	if (!find_absent_pages(&residency, block->absent.from, block->absent.to, &now)) {
		record->touch.is_measured &= system_allows(SYS_mincore);
		return block->absent;
	}
	if (block->absent.huge)
		now.faults = system_usage(RUSAGE_SELF).minor_faults;
	update_prices((double)rise_between(now.count, block->absent.count) / block->chance,
	              (double)huge_pages_between(record, &block->absent, &now));
	return now;
}

static struct record_fresh_block *take_fresh_block(void)
{
	struct record_fresh_block *fresh = object_at(state.unused);
	if (fresh) {
		state.unused = fresh->next_unused;
		return fresh;
	}
	fresh = store_take(sizeof *fresh);
	if (fresh)
		store_push(&record->touch.blocks, fresh, &fresh->next);
	return fresh;
}

static void release(struct record_fresh_block *fresh)
{
	fresh->serial = 0;
	fresh->next_unused = state.unused;
	state.unused = offset_of(fresh);
}

/* mimalloc writes to the start of a block as it first hands it out. That faults a page which the
 * block before owns, unless the program has used that one to its end. Beside a huge block, one page
 * is too little to matter. */
uint64_t first_touch_count_faults(enum op op, size_t size)
{
	if (!real_allocator.is_own[ENTRY_mi_malloc] || op == OP_REALLOC ||
	    size < LARGE_FROM_BYTES || size >= HUGE_FROM_BYTES)
		return 0;
	return system_usage(RUSAGE_THREAD).minor_faults;
}

/* glibc touches the end of a block in its heap as it grows, and that fault is inside the call. */
static bool grows_into_absent(const struct residency *residency, const struct block *block)
{
	const uint64_t next = page_from(block->address + block->size);
	return real_allocator.is_glibc ? block->is_mapped
	                               : !resident_bytes(residency, next, next + page_bytes());
}

void first_touch_begin(struct thread *thread, struct block *block, size_t resident,
                       bool has_faulted)
{
	const uint64_t page = page_bytes();
	block->fresh = 0;
	/* glibc writes a header on either side of a block, so a short one has no absent page. */
	if (!record->touch.is_measured ||
	    block->size < (real_allocator.is_glibc ? page : LARGE_FROM_BYTES))
		return;
	/* jemalloc starts a block of several pages anywhere within a page of its own. */
	const uint64_t start = block->address + resident;
	const uint64_t from = block->size >= 4 * page ? start & -page : page_from(start);
	/* The allocator faulted a page that is shared with the block before, so the one that is
	 * shared with the next is taken to be its fault too. */
	const uint64_t end = block->address + block->size;
	const uint64_t to = has_faulted && block->address % page ? end & -page : page_from(end);
	const struct residency residency = pages_residency(thread->residency);
	block->grows_into_absent = block->is_resizable && grows_into_absent(&residency, block);
	struct absent_pages absent;
	if (!find_absent_pages(&residency, from, to, &absent))
		record->touch.is_measured &= system_allows(SYS_mincore);
	if (!absent.count)
		return;
	update_prices(0, 0);
	absent.faults = absent.huge ? system_usage(RUSAGE_SELF).minor_faults : 0;
	if (!live_blocks_lock())
		return;
	struct record_fresh_block *const fresh = take_fresh_block();
	if (fresh)
		*fresh = (struct record_fresh_block){.next = fresh->next,
		                                     .site = offset_of(block->site),
		                                     .is_mapped = block->is_mapped,
		                                     .serial = block->born,
		                                     .absent = absent,
		                                     .chance = block->chance};
	block->fresh = offset_of(fresh);
	live_blocks_unlock();
}

/* Copies a fresh block if it still has the serial. With `take`, it is released too. */
static bool copy_fresh_block(struct record_fresh_block *fresh, uint64_t serial, bool take,
                             struct record_fresh_block *copy)
{
	if (!serial || !live_blocks_lock())
		return false;
	*copy = *fresh;
	if (take && copy->serial == serial)
		release(fresh);
	live_blocks_unlock();
	return copy->serial == serial;
}

/* Returns what is still absent. */
static struct absent_pages charge_at_end(struct thread *thread, struct record_site *site,
                                         struct record_fresh_block *copy)
{
	const struct absent_pages now = check(copy, thread->residency);
	if (live_blocks_lock()) {
		touch_charge(record, site, copy, &now);
		live_blocks_unlock();
	}
	return now;
}

static void charge_slight_growth(struct thread *thread, const struct block *block)
{
	const uint64_t from = page_from(block->address + block->size);
	const uint64_t to = page_from(block->address + block->largest_size);
	struct record_fresh_block grown = {
	        .absent = {.from = from, .to = to, .count = (to - from) / page_bytes()},
	        .chance = 1};
	if (block->grows_into_absent && to > from)
		charge_at_end(thread, block->site, &grown);
}

size_t first_touch_end(struct thread *thread, const struct block *block)
{
	struct record_fresh_block copy;
	charge_slight_growth(thread, block);
	if (!block->fresh || !copy_fresh_block(object_at(block->fresh), block->born, true, &copy))
		return block->size;
	const struct absent_pages now = charge_at_end(thread, block->site, &copy);
	return now.count ? rise_between(block->address, now.from) : block->size;
}

void first_touch_drop(const struct block *block)
{
	if (block->fresh)
		copy_fresh_block(object_at(block->fresh), block->born, true,
		                 &(struct record_fresh_block){0});
}

static void check_live_block(struct record_fresh_block *fresh, uint8_t *vector)
{
	struct record_fresh_block copy;
	if (!copy_fresh_block(fresh, fresh->serial, false, &copy))
		return;
	const struct absent_pages now = check(&copy, vector);
	if (!live_blocks_lock())
		return;
	/* Another thread may have freed or checked the block meanwhile. */
	if (fresh->serial == copy.serial && fresh->absent.count == copy.absent.count) {
		touch_charge(record, object_at(fresh->site), fresh, &now);
		if (!now.count)
			release(fresh);
	}
	live_blocks_unlock();
}

uint64_t first_touch_sweep(struct thread *thread, uint64_t now)
{
	if (now < state.sweep_due || !record->touch.blocks)
		return 0;
	state.sweep_due = now + clock_ticks(LEAST_REST_NS);
	const record_offset first = state.swept ? state.swept : record->touch.blocks;
	uint64_t spent = 0;
	STORE_EACH (struct record_fresh_block, fresh, first, next) {
		check_live_block(fresh, thread->residency);
		state.swept = fresh->next;
		spent = clock_now() - now;
		if (clock_ns(spent) > SWEEP_NS)
			break;
	}
	state.sweep_due += REST_PER_SWEEP * spent;
	return spent;
}

void first_touch_settle(uint8_t *vector)
{
	STORE_EACH (struct record_fresh_block, fresh, record->touch.blocks, next)
		check_live_block(fresh, vector);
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

bool first_touch_in_window(struct thread *thread, struct cell *cell, word block, size_t size,
                           bool is_sampled)
{
	struct touch_window *const window = &thread->window;
	if (real_allocator.is_glibc || !record->touch.is_measured)
		return false;
	if (config.stacks == STACKS_ALL)
		*window = (struct touch_window){.bytes_left = (int64_t)size, .chance = 1};
	else if (is_sampled)
		open_window(thread, cell, size);
	window->bytes_left -= (int64_t)size;
	if (window->bytes_left < 0)
		return false;
	cell->shared.counts.fast_limit = 0;
	const struct residency residency = pages_residency(thread->residency);
	struct absent_pages absent;
	return block &&
	       find_absent_pages(&residency, page_from(block), page_from(block + size), &absent) &&
	       absent.count;
}

/* A small block is taken to be used, so its page is charged at once. */
void first_touch_charge_page(struct thread *thread, struct record_site *site)
{
	struct record_fresh_block block = {.absent.count = 1, .chance = thread->window.chance};
	update_prices(0, 0);
	if (!live_blocks_lock())
		return;
	touch_charge(record, site, &block, &(struct absent_pages){0});
	live_blocks_unlock();
}

void first_touch_reset(struct thread *thread)
{
	struct record_touch *const touch = &record->touch;
	first_touch_settle(thread->residency);
	if (!live_blocks_lock())
		return;
	STORE_EACH (struct record_fresh_block, fresh, touch->blocks, next)
		fresh->pages = fresh->cost = 0;
	touch->pages = touch->cost = (struct weighted){0};
	touch->huge_cost = state.small.due = 0;
	live_blocks_unlock();
}

void first_touch_after_fork(void)
{
	state = (__typeof__(state)){0};
}
