#include "mappings/mappings.h"

#include "base/config.h"
#include "base/pages.h"
#include "base/random.h"
#include "memory/extents.h"
#include "memory/live_blocks.h"
#include "memory/regions.h"
#include "memory/rss.h"
#include "sample/budget.h"
#include "stacks/sites.h"
#include "store/store.h"

/* Every mapping is followed until the budget is in debt. The period then starts from this. */
enum { PERIOD_BYTES = 64 << 10 };

static double draw_chance(struct thread *thread, size_t size)
{
	const uint32_t level = config.stacks == STACKS_ALL ? 0 : budget_level();
	const double chance = level ? (double)size / (double)((uint64_t)PERIOD_BYTES << level) : 1;
	return chance >= 1 || random_uniform(&thread->random) < chance ? LESSER(chance, 1) : 0;
}

struct mapping_sample mapping_sample(struct thread *thread, enum site_kind kind, size_t size)
{
	const double chance = config.stacks == STACKS_OFF ? 0 : draw_chance(thread, size);
	return (struct mapping_sample){
	        .site = chance > 0 ? sites_find(thread, self.cell, kind) : NULL, .chance = chance};
}

/* A child of fork has counted what it inherits already. */
static void follow(struct thread *thread, struct mapping_sample sample, uintptr_t from,
                   uintptr_t to, size_t resident)
{
	struct record_site *const site = sample.site;
	struct record_extent pages = {.site = offset_of(site),
	                              .is_mapped = true,
	                              .is_of_file = sample.is_of_file,
	                              .is_large = true,
	                              .serial = clock_now(),
	                              .from = from,
	                              .to = to,
	                              .size = to - from,
	                              .chance = sample.chance};
	if (sample.is_of_file)
		rss_watch.has_file_copies = true;
	if (sample.is_filled || sample.is_of_file)
		extent_count_none(thread, &pages);
	else
		extent_count(thread, &pages, LESSER(from + resident, to));
	if (!live_blocks_lock())
		return;
	if (extent_add(&pages, 0) && !site->inherited)
		site_levels_weigh(site, &pages, 1, pages.serial);
	live_blocks_unlock();
}

void mapping_begin(struct thread *thread, struct mapping_sample sample, uintptr_t from,
                   uintptr_t to, size_t resident)
{
	if (!sample.site || from >= to || !live_blocks_lock())
		return;
	weigh(&sample.site->measures[SITE_ALLOCATIONS], 1, sample.chance, 1);
	weigh(&sample.site->measures[SITE_BYTES], (double)(to - from), sample.chance, 1);
	live_blocks_unlock();
	follow(thread, sample, from, to, resident);
}

void mapping_inherit(struct thread *thread, struct mapping_sample sample, uintptr_t from,
                     uintptr_t to)
{
	follow(thread, sample, from, to, 0);
}

/* Copies a large extent that overlaps the range. Returns the extent, or null. */
static struct record_extent *copy_extent(uintptr_t from, uintptr_t to, struct record_extent *copy)
{
	if (!live_blocks_lock())
		return NULL;
	struct record_extent *const extent = extent_within(from, to);
	if (extent)
		*copy = *extent;
	live_blocks_unlock();
	return extent;
}

static struct record_site *site_of(const struct record_extent *extent)
{
	return OBJECT_AT(struct record_site, extent->site);
}

static struct mapping_sample sample_of(const struct record_extent *extent)
{
	return (struct mapping_sample){.site = site_of(extent),
	                               .chance = extent->chance,
	                               .is_of_file = extent->is_of_file};
}

static uint64_t count_absent(struct thread *thread, uintptr_t from, uintptr_t to)
{
	const struct residency residency = pages_residency(thread->residency);
	return (to - from - resident_bytes(&residency, from, to)) / identity.page_bytes;
}

static void look_for_peak(struct thread *thread, double falling_bytes)
{
	if (rss_may_be_at_peak(falling_bytes))
		rss_look_for_peak(thread, falling_bytes);
}

/* Returns false if the extent could not be changed. `copy` gets what it last was. */
static bool remove_whole(struct record_extent *extent, struct record_extent *copy)
{
	if (!live_blocks_lock())
		return false;
	struct record_site *const site = site_of(extent);
	const bool is_same = extent->serial == copy->serial && site;
	if (is_same) {
		*copy = *extent;
		site_levels_weigh(site, extent, -1, clock_now());
		extent_remove(extent);
	}
	live_blocks_unlock();
	return is_same;
}

/* A hole in the middle takes the smaller side with it, which is then followed as a new extent. So
 * unmapping a large mapping piece by piece takes time in proportion to the pieces. */
static void remove_piece(struct thread *thread, struct record_extent *extent,
                         const struct record_extent *copy, uintptr_t from, uintptr_t to)
{
	const bool takes_start = from - copy->from < copy->to - to;
	const uintptr_t cut_from = takes_start ? copy->from : from,
	                cut_to = takes_start ? to : copy->to;
	const uint64_t absent = count_absent(thread, cut_from, cut_to);
	if (!live_blocks_lock())
		return;
	const bool is_same = extent->serial == copy->serial && extent->size == copy->size;
	if (is_same)
		extent_trim(extent, cut_from, cut_to, absent);
	live_blocks_unlock();
	const uintptr_t side_from = takes_start ? copy->from : to,
	                side_to = takes_start ? from : copy->to;
	const struct mapping_sample sample = sample_of(copy);
	if (is_same && side_from < side_to && sample.site)
		follow(thread, sample, side_from, side_to, 0);
}

/* With `is_there`, the pages are still those of the mapping. A block is left for its free. */
static struct ended_mapping remove_range(struct thread *thread, uintptr_t from, uintptr_t to,
                                         bool is_there)
{
	struct ended_mapping ended = {.size = to - from};
	struct record_extent copy;
	ended.was_region = regions_set(from, to, REGION_UNUSED);
	for (struct record_extent *extent; from < to && (extent = copy_extent(from, to, &copy));
	     to = copy.from) {
		struct record_site *const site = site_of(&copy);
		const uintptr_t start = GREATER(from, copy.from), end = LESSER(to, copy.to);
		if (!site || site->kind == SITE_HEAP || start >= end)
			break;
		ended.sample = sample_of(&copy);
		if (is_there)
			look_for_peak(thread, (double)(end - start) / copy.chance);
		if (end - start < copy.to - copy.from) {
			remove_piece(thread, extent, &copy, start, end);
		} else if (remove_whole(extent, &copy) && is_there) {
			const struct absent_pages absent =
			        extent_charge_last(thread->residency, &copy);
			ended.resident =
			        absent.count ? rise_between(from, absent.from) : end - from;
		}
	}
	return ended;
}

struct ended_mapping mapping_end(struct thread *thread, uintptr_t from, uintptr_t to)
{
	return remove_range(thread, from, to, true);
}

void mapping_forget(struct thread *thread, uintptr_t from, uintptr_t to)
{
	remove_range(thread, from, to, false);
}

/* The pages that go were touched, and may be again. */
bool mapping_drop_pages(struct thread *thread, uintptr_t from, uintptr_t to)
{
	bool has_counted = false;
	struct record_extent copy;
	for (struct record_extent *extent; from < to && (extent = copy_extent(from, to, &copy));
	     to = copy.from) {
		const uintptr_t start = GREATER(from, copy.from), end = LESSER(to, copy.to);
		const double chance = start < end ? draw_chance(thread, end - start) : 0;
		if (start >= end)
			break;
		if (chance >= 1)
			look_for_peak(thread, (double)(end - start) / copy.chance);
		const uint64_t pages = chance > 0 ? (end - start) / identity.page_bytes -
		                                            count_absent(thread, start, end)
		                                  : 0;
		has_counted |= chance > 0;
		if (!live_blocks_lock())
			break;
		if (extent->serial == copy.serial)
			extent_note_drop(extent, start, end,
			                 chance > 0 ? (double)pages / chance : 0);
		live_blocks_unlock();
	}
	return has_counted;
}

void mapping_check(struct thread *thread, uintptr_t address)
{
	struct record_extent *const extent =
	        copy_extent(address, address + 1, &(struct record_extent){0});
	if (extent)
		extent_check(thread->residency, extent);
}

uintptr_t mapping_end_of(uintptr_t from)
{
	struct record_extent copy;
	return copy_extent(from, from + 1, &copy) && copy.from == from ? copy.to : from;
}
