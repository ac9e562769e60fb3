/* Writes wall.memory, from what the host and an observer have each seen of RSS. */
#include "record/render.h"

#include "record/census.h"
#include "record/history.h"

/* A host that has ended has taken a last census of its own. */
static const struct record_census *latest_census(const struct rendering *r)
{
	const struct record *record = r->view.record;
	const bool is_own =
	        record->touch.is_settled && (!r->window || record->state != RECORD_RUNNING);
	return is_own || !r->notes || !r->notes->latest.split.rss_bytes ? &record->memory.latest
	                                                                : &r->notes->latest;
}

struct log_split end_split_of(const struct rendering *r)
{
	return latest_census(r)->split;
}

static const struct log_split *hosts_peak(const struct rendering *r)
{
	static const struct log_split none;
	const struct record *record = r->view.record;
	const bool is_stale =
	        span_of(r) == SPAN_WINDOW && record->heap.window_serial != record->control.serial;
	return is_stale ? &none : &record->memory.peaks[span_of(r)];
}

const struct log_split *earlier_peak_of(const struct rendering *r)
{
	const struct log_split end = end_split_of(r);
	return is_better_peak(&end, hosts_peak(r), true) ? NULL : hosts_peak(r);
}

uint64_t peak_rss_of(const struct rendering *r)
{
	const struct record *record = r->view.record;
	const uint64_t own = span_of(r) == SPAN_RUN ? record->peak_rss_bytes : 0;
	const uint64_t seen = r->notes ? r->notes->peak_rss_bytes : 0;
	const uint64_t split = GREATER(hosts_peak(r)->rss_bytes, end_split_of(r).rss_bytes);
	return GREATER(GREATER(own, seen), split);
}

/* A split that is well below the peak is of some moment on the way up, and is left out. */
static struct log_split peak_split(const struct rendering *r)
{
	const uint64_t rss_bytes = peak_rss_of(r);
	const struct log_split split = earlier_peak_of(r) ? *earlier_peak_of(r) : end_split_of(r);
	return split.rss_bytes >= rss_bytes - rss_bytes / 8 ? split : (struct log_split){0};
}

/* The observer's history goes on while the host makes no calls. */
static uint32_t rss_history(struct rendering *r, struct log_point *points)
{
	const struct record *record = r->view.record;
	const bool is_observed = r->notes && r->notes->history.since == record->since;
	const struct record_history *history =
	        is_observed ? &r->notes->history : &record->memory.history;
	if (history->since != record->since)
		return 0;
	return history_points(*history, history->since, r->now, history->last, history->last,
	                      record->ns_per_tick, points);
}

static uint64_t private_bytes(const struct log_split *split)
{
	return rise_between(split->file_bytes + split->shared_bytes, split->rss_bytes);
}

/* A child cannot have copied more pages than it took faults for, beyond those that it added. What
 * it has freed by its end is known from its peak. */
static void note_fork(struct rendering *r, struct log_memory *line)
{
	const struct record *record = r->view.record;
	const struct log_optional common = latest_census(r)->common_bytes;
	const uint64_t forked = record->memory.forked_bytes, at_end = private_bytes(&line->end);
	const uint64_t most = GREATER(at_end, private_bytes(&line->peak));
	const uint64_t faults =
	        GREATER(record->usage.minor_faults, r->notes ? r->notes->usage.minor_faults : 0);
	const uint64_t most_copied =
	        rise_between(rise_between(forked, most), faults * r->identity->page_bytes);
	const uint64_t kept = LESSER(forked, most ? most : forked);
	line->common_bytes =
	        GREATER(rise_between(most_copied, kept), LESSER((uint64_t)common.value, kept));
	const uint64_t copied_at_end =
	        common.present ? rise_between(line->common_bytes, LESSER(kept, at_end)) : 0;
	line->copied_bytes =
	        GREATER(copied_at_end, LESSER(record->memory.copied_bytes, most_copied));
	if (common.present && !record->identity.is_injected)
		line->unshared_bytes = rise_between((uint64_t)common.value, line->common_bytes);
	if (r->notes && r->notes->others_bytes.present)
		line->common_bytes = (uint64_t)r->notes->others_bytes.value;
}

static void note_limit(const struct rendering *r, struct log_memory *line)
{
	const struct record *record = r->view.record;
	const struct record *earlier = r->window ? r->window->earlier : NULL;
	const bool is_observed = r->notes && r->notes->limit.bytes;
	const struct record_limit last = is_observed ? r->notes->limit : record->memory.limit;
	const struct record_limit first =
	        earlier ? earlier->memory.limit : record->memory.first_limit;
	line->limit_bytes = last.bytes;
	/* A killed host has not seen the kill counted. */
	line->oom_kills.present = first.oom_kills.present && last.oom_kills.present &&
	                          (is_observed || record->state != RECORD_RUNNING);
	line->oom_kills.value = (int64_t)rise_between((uint64_t)first.oom_kills.value,
	                                              (uint64_t)last.oom_kills.value);
}

void render_memory(struct rendering *r)
{
	const struct record *record = r->view.record;
	struct log_point points[HISTORY_POINTS];
	const bool has_top = latest_census(r) == &record->memory.latest;
	struct log_memory line = {.rss_bytes = peak_rss_of(r),
	                          .wall_ns = whole_ns(r, rise_between(record->since, r->now)),
	                          .threads = r->threads,
	                          .top_bytes = has_top ? record->memory.top_bytes : 0,
	                          .arena_top_bytes = has_top ? record->memory.arena_top_bytes : 0,
	                          .is_window = r->window != NULL,
	                          .blank_bytes = latest_census(r)->blank_bytes,
	                          .sole_bytes = latest_census(r)->sole_bytes,
	                          .peak = peak_split(r),
	                          .end = end_split_of(r),
	                          .history = {.points = points, .count = rss_history(r, points)}};
	if (line.peak.rss_bytes && earlier_peak_of(r))
		line.peak_ns = whole_ns(r, rise_between(span_start(record, span_of(r)),
		                                        record->memory.peaks_at[span_of(r)]));
	note_fork(r, &line);
	note_limit(r, &line);
	if (!record->memory.is_measured)
		line.peak = line.end = (struct log_split){0};
	if (line.rss_bytes)
		log_write(&r->out, LOG_MEMORY, &line);
}
