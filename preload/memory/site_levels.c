#include "memory/site_levels.h"

#include "base/clock.h"
#include "memory/live_blocks.h"
#include "record/census.h"
#include "record/history.h"
#include "store/store.h"

double asked_bytes;

/* This is the estimate less one standard error, so that one heavy sample cannot set the peak. */
static double lower_bound(struct weighted bytes)
{
	return bytes.sum - (bytes.variance > 0 ? __builtin_sqrt(bytes.variance) : 0);
}

static void set_heap_peak(enum span span)
{
	struct record_peak *const peak = &record->heap.peaks[span][PEAK_HEAP];
	*peak = (struct record_peak){record->heap.live, peak->number + 1};
}

static void set_rss_peak(enum span span, struct log_split split)
{
	record->memory.peaks[span] = split;
	record->memory.peaks_at[span] = clock_now();
	record->heap.peaks[span][PEAK_RSS].number++;
}

static void restart_peaks(enum span span)
{
	set_heap_peak(span);
	set_rss_peak(span, (struct log_split){0});
}

static void follow_window(void)
{
	if (record->heap.window_serial == record->control.serial)
		return;
	record->heap.window_serial = record->control.serial;
	restart_peaks(SPAN_WINDOW);
}

/* Most sites hold nothing for as long as a step, and so need no history. */
static struct record_history *history_of(struct record_site *site, enum span span, uint64_t now)
{
	const uint64_t since = span_start(record, span);
	struct record_history *history = OBJECT_AT(struct record_history, site->histories[span]);
	if (history || !site->held_since || !history_has_stepped(since, site->held_since, now))
		return history;
	history = store_take(sizeof *history);
	if (history)
		*history = implied_history(site, since);
	site->histories[span] = offset_of(history);
	return history;
}

void site_levels_change(struct record_site *site, struct level_change change, uint64_t now)
{
	struct record_history *histories[SPANS] = {0};
	const struct levels before = site->noted;
	follow_window();
	for (enum span span = 0; span < spans_in_use(record); span++)
		histories[span] = history_of(site, span, now);
	site->measures[SITE_BYTE_MS].sum +=
	        site->measures[SITE_LIVE].sum * (double)rise_between(site->changed_at, now);
	site->changed_at = GREATER(site->changed_at, now);
	levels_change(record, site, change);
	asked_bytes += change.live.sum;
	const struct levels after = site->noted = levels_of(site);
	if (after.of[LEVEL_LIVE] < 1 && after.of[LEVEL_RESIDENT] < 1)
		site->held_since = 0;
	else if (!site->held_since)
		site->held_since = now;
	for (enum span span = 0; span < spans_in_use(record); span++) {
		if (histories[span])
			history_note(histories[span], span_start(record, span), now, before, after);
		if (change.live.sum > 0 &&
		    lower_bound(record->heap.live) >
		            lower_bound(record->heap.peaks[span][PEAK_HEAP].bytes))
			set_heap_peak(span);
	}
}

static void weigh_into(struct level_change *change, struct record_site *site,
                       const struct record_extent *extent, double sign)
{
	change->is_mapped = extent->is_mapped;
	weigh(&change->resident, (double)rise_between(extent->missing, extent->size),
	      extent->chance, sign);
	if (site->inherited)
		return;
	weigh(&change->live, (double)extent->size, extent->chance, sign);
	weigh(&site->measures[SITE_LIVE_BLOCKS], 1, extent->chance, sign);
}

void site_levels_weigh(struct record_site *site, const struct record_extent *extent, double sign,
                       uint64_t now)
{
	struct level_change change = {0};
	weigh_into(&change, site, extent, sign);
	site_levels_change(site, change, now);
}

void site_levels_replace(struct record_site *site, const struct record_extent *before,
                         const struct record_extent *after)
{
	struct level_change change = {0};
	weigh_into(&change, site, before, -1);
	weigh_into(&change, site, after, 1);
	site_levels_change(site, change, clock_now());
}

void site_levels_offer_peak(const struct log_split *split, bool is_thorough)
{
	follow_window();
	for (enum span span = 0; span < spans_in_use(record); span++)
		if (is_better_peak(split, &record->memory.peaks[span], is_thorough))
			set_rss_peak(span, *split);
}

/* Blocks that are live stay so, since they are part of the next peak. */
void site_levels_restart_peaks(void)
{
	if (!live_blocks_lock())
		return;
	for (enum span span = 0; span < SPANS; span++)
		restart_peaks(span);
	live_blocks_unlock();
}
