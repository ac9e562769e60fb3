#include "record/levels.h"

#include "record/history.h"

static const enum site_measure level_of_peak[PEAKS] = {
        [PEAK_HEAP] = SITE_LIVE, [PEAK_RSS] = SITE_RESIDENT};

struct weighted level_at_peak(const struct record *record, const struct record_site *site,
                              enum span span, enum peak peak)
{
	const struct record_peak *const saved = &site->peaks[span][peak];
	return saved->number == record->heap.peaks[span][peak].number
	               ? saved->bytes
	               : site->measures[level_of_peak[peak]];
}

void levels_change(struct record *record, struct record_site *site, struct level_change change)
{
	struct record_heap *const heap = &record->heap;
	for (enum span span = 0; span < spans_in_use(record); span++)
		for (enum peak peak = 0; peak < PEAKS; peak++)
			site->peaks[span][peak] =
			        (struct record_peak){level_at_peak(record, site, span, peak),
			                             heap->peaks[span][peak].number};
	weighted_add(&site->measures[SITE_LIVE], change.live);
	weighted_add(&site->measures[SITE_RESIDENT], change.resident);
	weighted_add(&heap->resident[site->kind % SITE_KINDS], change.resident);
	if (site->kind != SITE_HEAP)
		return;
	weighted_add(&heap->live, change.live);
	heap->mapped_blocks += change.is_mapped ? change.resident.sum : 0;
}

struct levels levels_of(const struct record_site *site)
{
	return (struct levels){{[LEVEL_LIVE] = (float)site->measures[SITE_LIVE].sum,
	                        [LEVEL_RESIDENT] = (float)site->measures[SITE_RESIDENT].sum}};
}

struct record_history implied_history(const struct record_site *site, uint64_t since)
{
	struct record_history history = {0};
	if (site->held_since && site->held_since >= since)
		history_note(&history, since, site->held_since, (struct levels){0}, site->noted);
	return history;
}

/* The kernel does not say how large the new pages are. If they had all been small, the process
 * would have taken a fault for each. */
uint64_t huge_pages_between(uint64_t page_bytes, const struct absent_pages *before,
                            const struct absent_pages *now)
{
	const uint64_t pages = rise_between(now->count, before->count);
	const uint64_t faults = rise_between(before->faults, now->faults);
	if (!now->faults || faults >= pages - pages / 10)
		return 0;
	return LESSER(rise_between(now->huge, before->huge),
	              pages / pages_per_huge_page(page_bytes));
}

static void weigh_extent(struct touch_sums *sums, struct record_site *site,
                         const struct record_extent *extent, double sign)
{
	weigh(&sums->pages, extent->pages, extent->chance, sign);
	weigh(&sums->cost, extent->cost, extent->chance, sign);
	weigh(&site->measures[SITE_FIRST_TOUCH], extent->cost, extent->chance, sign);
}

void extent_charge(struct record *record, struct record_site *site, struct record_extent *extent,
                   const struct absent_pages *now, uint64_t page_bytes)
{
	struct record_touch *const touch = &record->touch;
	struct touch_sums *const sums = site->kind == SITE_HEAP ? &touch->heap : &touch->mapped;
	const double ratio = (double)pages_per_huge_page(page_bytes);
	/* Shared memory has huge pages only where an administrator has asked for them. */
	const double huge = site->kind == SITE_SHARED
	                            ? 0
	                            : (double)huge_pages_between(page_bytes, &extent->absent, now);
	double gained = (double)extent->absent.count + extent->dropped - (double)now->count;
	/* mincore() also shows the pages that only other processes have touched. */
	if (site->kind == SITE_SHARED)
		gained = LESSER(gained, (double)rise_between(extent->absent.faults, now->faults));
	const double small = GREATER(gained - huge * ratio, 0);
	/* Where no huge page could be timed, clearing memory is taken to be a quarter of a fault.
	 */
	const double huge_price = touch->huge_ticks > 0 && touch->fault_ticks > 0
	                                  ? touch->huge_ticks / touch->fault_ticks
	                                  : ratio / 4;
	/* An extent is one sample however often it is checked, so its term is replaced. */
	weigh_extent(sums, site, extent, -1);
	extent->pages += small + huge;
	extent->cost += small + huge * huge_price;
	weigh_extent(sums, site, extent, 1);
	sums->huge_pages += huge / extent->chance;
	sums->huge_cost += huge * huge_price / extent->chance;
	touch->dropped_pages += extent->dropped / extent->chance;
	extent->absent = *now;
	extent->dropped = 0;
}

struct level_change extent_set_missing(struct record_extent *extent, uint64_t bytes)
{
	struct level_change change = {.is_mapped = extent->is_mapped};
	weigh(&change.resident, (double)rise_between(extent->missing, extent->size), extent->chance,
	      -1);
	extent->missing = LESSER(bytes, extent->size);
	weigh(&change.resident, (double)(extent->size - extent->missing), extent->chance, 1);
	return change;
}
