#include "memory/extents.h"

#include "base/pages.h"
#include "base/system.h"
#include "memory/fault_prices.h"
#include "memory/live_blocks.h"
#include "memory/site_levels.h"
#include "store/store.h"

enum { SWEEP_NS = 100000 };

static struct {
	struct ranges large;
	record_offset unused, swept;
} extents;

static bool find_absent(uint8_t *vector, uint64_t from, uint64_t to, struct absent_pages *absent)
{
	const struct residency residency = pages_residency(vector);
	if (find_absent_pages(&residency, from, LESSER(to, from + MOST_COUNTED_BYTES), absent))
		return true;
	record->touch.is_measured &= system_allows(SYS_mincore);
	return false;
}

static uint64_t missing_bytes(const struct record_extent *extent)
{
	return extent->absent.count * identity.page_bytes +
	       rise_between(MOST_COUNTED_BYTES, extent->size);
}

static struct record_site *site_of(const struct record_extent *extent)
{
	return OBJECT_AT(struct record_site, extent->site);
}

static bool is_shared(const struct record_extent *extent)
{
	return site_of(extent) && site_of(extent)->kind == SITE_SHARED;
}

void extent_check_latest(struct thread *thread)
{
	struct record_extent *const latest = OBJECT_AT(struct record_extent, thread->latest_extent);
	thread->latest_extent = 0;
	if (latest)
		extent_check(thread->residency, latest);
}

void extent_count(struct thread *thread, struct record_extent *draft, uint64_t from)
{
	extent_check_latest(thread);
	if (!record->touch.is_measured ||
	    !find_absent(thread->residency, from, draft->to, &draft->absent))
		draft->absent = (struct absent_pages){0};
	draft->missing = LESSER(missing_bytes(draft), draft->size);
	if (draft->absent.count)
		fault_prices_update(0, 0);
	if (draft->absent.huge || is_shared(draft))
		draft->absent.faults = system_usage(RUSAGE_SELF).minor_faults;
}

/* Such pages come in small faults, or with none between two checks, so none is taken for huge. */
void extent_count_none(struct thread *thread, struct record_extent *draft)
{
	extent_check_latest(thread);
	draft->missing = draft->size;
	if (!record->touch.is_measured || draft->is_of_file)
		return;
	const uint64_t bytes = LESSER(draft->size, MOST_COUNTED_BYTES);
	draft->absent = (struct absent_pages){.from = draft->from,
	                                      .to = draft->from + bytes,
	                                      .count = bytes / identity.page_bytes,
	                                      .faults = system_usage(RUSAGE_SELF).minor_faults};
	fault_prices_update(0, 0);
}

struct record_extent *extent_at(record_offset offset, uint64_t serial)
{
	struct record_extent *const extent = OBJECT_AT(struct record_extent, offset);
	return extent && serial && extent->serial == serial && site_of(extent) ? extent : NULL;
}

/* A range is dropped if the record does not agree with it. */
struct record_extent *extent_within(uintptr_t from, uintptr_t to)
{
	for (struct range *range; (range = ranges_find(&extents.large, from, to));) {
		struct record_extent *const extent = OBJECT_AT(struct record_extent, range->object);
		if (extent && extent->from == range->from && extent->to == range->to &&
		    extent->is_large && site_of(extent))
			return extent;
		ranges_remove(&extents.large, range);
	}
	return NULL;
}

static struct range *range_of(const struct record_extent *extent)
{
	struct range *const range =
	        extent->is_large ? ranges_find(&extents.large, extent->from, extent->to) : NULL;
	return range && range->object == offset_of(extent) ? range : NULL;
}

void extent_remove(struct record_extent *extent)
{
	struct range *const range = range_of(extent);
	if (range)
		ranges_remove(&extents.large, range);
	extent->serial = 0;
	extent->next_unused = extents.unused;
	extents.unused = offset_of(extent);
}

/* A mapping has gone without wallprof's knowing, as a thread's stack does. */
static void remove_stale(struct record_extent *extent)
{
	struct record_site *const site = site_of(extent);
	if (site)
		site_levels_weigh(site, extent, -1, clock_now());
	extent_remove(extent);
}

static bool is_block(const struct record_extent *extent)
{
	const struct record_site *const site = site_of(extent);
	return site && site->kind == SITE_HEAP;
}

record_offset extent_add(const struct record_extent *draft, word block)
{
	struct record_extent *extent = OBJECT_AT(struct record_extent, extents.unused);
	if (extent)
		extents.unused = extent->next_unused;
	else if ((extent = store_take(sizeof *extent)))
		store_push(&record->touch.extents, extent, &extent->next);
	else
		return 0;
	const record_offset next = extent->next;
	*extent = *draft;
	extent->next = next;
	/* A block may lie in a mapping, if the program lends that to its allocator. */
	for (struct record_extent *old;
	     extent->is_large && (old = extent_within(draft->from, draft->to));) {
		if (is_block(old) || (block && !draft->is_mapped))
			extent->is_large = false;
		else
			remove_stale(old);
	}
	const struct record_site *const site = site_of(draft);
	const struct range range = {.from = draft->from,
	                            .to = draft->to,
	                            .object = offset_of(extent),
	                            .kind = site ? site->kind % SITE_KINDS : SITE_HEAP,
	                            .chance = (float)draft->chance,
	                            .is_mapped = draft->is_mapped,
	                            .block = block};
	extent->is_large = extent->is_large && ranges_add(&extents.large, range);
	if (!block && !extent->is_large) {
		extent_remove(extent);
		return 0;
	}
	self.thread->latest_extent = range.object;
	return range.object;
}

/* A page of the piece that is absent now is taken to have been so all along. */
void extent_trim(struct record_extent *extent, uintptr_t from, uintptr_t to, uint64_t absent_pages)
{
	struct range *const range = range_of(extent);
	struct record_site *const site = site_of(extent);
	if (!range || !site)
		return;
	const struct record_extent before = *extent;
	range->from = extent->from = from == before.from ? to : before.from;
	range->to = extent->to = to == before.to ? from : before.to;
	extent->size = extent->to - extent->from;
	extent->missing = LESSER(rise_between(absent_pages * identity.page_bytes, before.missing),
	                         extent->size);
	extent->absent.count = rise_between(absent_pages, extent->absent.count);
	extent->absent.from = LESSER(GREATER(extent->absent.from, extent->from), extent->to);
	extent->absent.to = GREATER(LESSER(extent->absent.to, extent->to), extent->absent.from);
	site_levels_replace(site, &before, extent);
}

void extent_note_drop(struct record_extent *extent, uintptr_t from, uintptr_t to, double pages)
{
	struct absent_pages *const absent = &extent->absent;
	if (extent->is_of_file)
		return;
	const bool has_range = absent->from < absent->to;
	absent->from = has_range ? LESSER(absent->from, from) : from;
	absent->to = has_range ? GREATER(absent->to, to) : to;
	extent->dropped += pages;
}

/* Asks the kernel about a copy of an extent, and times faults if what it finds calls for that. */
static bool count_again(uint8_t *vector, const struct record_extent *copy, struct absent_pages *now)
{
	if (!find_absent(vector, copy->absent.from, copy->absent.to, now))
		return false;
	if (copy->absent.faults)
		now->faults = system_usage(RUSAGE_SELF).minor_faults;
	fault_prices_update((double)rise_between(now->count, copy->absent.count) / copy->chance,
	                    (double)huge_pages_between(identity.page_bytes, &copy->absent, now));
	return true;
}

struct absent_pages extent_charge_last(uint8_t *vector, struct record_extent *copy)
{
	struct absent_pages now;
	struct record_site *const site = site_of(copy);
	if (!copy->absent.count && copy->dropped == 0)
		return copy->absent;
	if (!count_again(vector, copy, &now) || !site || !live_blocks_lock())
		return copy->absent;
	extent_charge(record, site, copy, &now, identity.page_bytes);
	live_blocks_unlock();
	return now;
}

static void update(struct record_extent *extent, const struct absent_pages *now)
{
	struct record_site *const site = site_of(extent);
	if (!site)
		return;
	extent_charge(record, site, extent, now, identity.page_bytes);
	if (extent->missing != missing_bytes(extent))
		site_levels_change(site, extent_set_missing(extent, missing_bytes(extent)),
		                   clock_now());
	/* A stack is also watched while it is full, since only a check shows that it has gone. */
	if (site->kind == SITE_STACK) {
		extent->absent.from = extent->from;
		extent->absent.to = extent->to;
	}
	if (!now->count && !extent->is_large)
		extent_remove(extent);
}

void extent_check(uint8_t *vector, struct record_extent *extent)
{
	if (!extent->serial || extent->absent.from >= extent->absent.to || !live_blocks_lock())
		return;
	const struct record_extent copy = *extent;
	live_blocks_unlock();
	struct absent_pages now;
	const bool is_there = copy.serial && count_again(vector, &copy, &now);
	if (!copy.serial || !record->touch.is_measured || !live_blocks_lock())
		return;
	/* Another thread may have ended, trimmed or checked the extent meanwhile. */
	const bool is_same = extent->serial == copy.serial && extent->size == copy.size &&
	                     extent->absent.count == copy.absent.count;
	if (is_same && is_there)
		update(extent, &now);
	else if (is_same && !is_block(extent))
		remove_stale(extent);
	live_blocks_unlock();
}

void extents_check_all(uint8_t *vector)
{
	STORE_EACH (struct record_extent, extent, record->touch.extents, next)
		extent_check(vector, extent);
}

void extents_sweep(uint8_t *vector)
{
	const uint64_t end = clock_now() + clock_ticks(SWEEP_NS);
	STORE_EACH (struct record_extent, extent,
	            extents.swept ? extents.swept : record->touch.extents, next) {
		extent_check(vector, extent);
		extents.swept = extent->next;
		if (clock_now() > end)
			return;
	}
}

struct ranges extents_after_fork(void)
{
	const struct ranges large = extents.large;
	extents = (__typeof__(extents)){0};
	return large;
}
