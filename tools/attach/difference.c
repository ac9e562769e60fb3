#include "attach/difference.h"

#include <glib.h>

#define AT_OFFSET_OF(base, object)                                                                 \
	((const __typeof__(*(object)) *)((const char *)(base) + ((const char *)(object) -          \
	                                                         (const char *)d->view->record)))
#define EARLIER(object) AT_OFFSET_OF(d->earlier, object)
#define SUBTRACT(object, member)                                                                   \
	((object)->member = rise_between(EARLIER(object)->member, (object)->member))
#define SUBTRACT_REAL(object, member) ((object)->member -= EARLIER(object)->member)

static void subtract_weighted(const struct difference *d, struct weighted *value)
{
	SUBTRACT_REAL(value, sum);
	value->variance = MAX(value->variance - EARLIER(value)->variance, 0);
}

/* The calls of a gap join their stratum only when the gap ends, so those that were in an open gap
 * at the earlier moment are subtracted too. */
static void subtract_stream(const struct difference *d, struct record_stream *stream)
{
	uint64_t in_gap = stream_count(EARLIER(stream));
	stream->issued -= MIN(in_gap, stream_count(stream));
	RECORD_EACH (const struct record_stratum, stratum, d->view, stream->strata, next)
		in_gap = rise_between(EARLIER(stratum)->events, in_gap);
	RECORD_EACH (struct record_stratum, stratum, d->view, stream->strata, next) {
		SUBTRACT(stratum, events);
		if (stratum->weight == EARLIER(stream)->weight)
			stratum->events = rise_between(in_gap, stratum->events);
		SUBTRACT(stratum, samples);
		SUBTRACT(stratum, preempted);
		SUBTRACT(stratum, raw);
		SUBTRACT_REAL(stratum, corrected);
		SUBTRACT_REAL(stratum, cubes);
		stratum->squares = MAX(stratum->squares - EARLIER(stratum)->squares, 0);
	}
}

static void subtract_cell(const struct difference *d, const struct record_thread *thread,
                          struct record_cell *cell)
{
	cell->baseline = EARLIER(cell)->times;
	if (thread->running && record_cell_at(d->view, thread->timed) == cell)
		cell->baseline.ticks += rise_between(thread->timed_since, d->earlier_ticks);
	cell->counts.bytes_baseline += cell_bytes(EARLIER(cell));
	SUBTRACT_REAL(cell, rss_delta_bytes);
	for (size_t i = 0; i < STREAMS; i++)
		subtract_stream(d, &cell->counts.streams[i]);
	for (enum op op = 0; op < OP_LEAF; op++) {
		SUBTRACT(cell, hits[op].count);
		subtract_weighted(d, &cell->hits[op].ns);
	}
}

static void subtract_names(const struct difference *d, const struct record_thread *thread)
{
	RECORD_EACH (struct record_flat, flat, d->view, thread->flats, next) {
		const struct record_flat *then = EARLIER(flat);
		uint64_t runs = 0;
		flat->baseline = then->ticks +
		                 (then->depth ? rise_between(then->since, d->earlier_ticks) : 0);
		RECORD_EACH (struct record_octave, octave, d->view, flat->octaves, next)
			for (size_t i = 0; i < OCTAVE_BUCKETS; i++)
				runs += SUBTRACT(octave, counts[i]);
		flat->longest_ns = runs ? flat->longest_ns : 0;
		flat->earlier_longest_ns = 0;
	}
	RECORD_EACH (struct record_counter, counter, d->view, thread->counters, next) {
		struct amounts *amounts = &counter->sides[d->earlier->counter_side % 2].amounts;
		SUBTRACT(amounts, count);
		SUBTRACT(amounts, total);
		counter->earlier_max = 0;
	}
}

/* Moves the window's events to the start of the ring, in their order. */
static void subtract_trace(const struct difference *d, struct record_thread *thread)
{
	struct record_trace *ring = record_at(d->view, thread->trace, sizeof *ring);
	const uint64_t capacity = ring ? MIN(ring->capacity, RECORD_TRACE_EVENTS) : 0;
	if (!capacity ||
	    !record_at(d->view, thread->trace, sizeof *ring + capacity * sizeof *ring->events))
		return;
	g_autofree struct record_event *events = g_memdup2(ring->events, capacity * sizeof *events);
	for (uint64_t i = 0; i < capacity; i++)
		ring->events[i] = events[(EARLIER(thread)->trace_events + i) % capacity];
	SUBTRACT(thread, trace_events);
}

static void subtract_thread(const struct difference *d, struct record_thread *thread)
{
	RECORD_EACH (struct record_cell, cell, d->view, thread->root, place.newer)
		subtract_cell(d, EARLIER(thread), cell);
	subtract_names(d, thread);
	subtract_trace(d, thread);
	SUBTRACT(thread, lives);
	thread->lives += EARLIER(thread)->running ? 1 : 0;
	SUBTRACT_REAL(thread, slow_ticks);
	SUBTRACT_REAL(thread, stalled_ns);
	SUBTRACT_REAL(thread, blocked_ns);
	SUBTRACT(thread, cpu_ns);
	SUBTRACT(thread, charged_ns);
}

static void subtract_heap(const struct difference *d)
{
	struct record *record = d->view->record;
	struct log_size *sizes =
	        record_at(d->view, record->heap.sizes, SIZE_BUCKETS * sizeof *sizes);
	for (size_t i = 0; sizes && i < SIZE_BUCKETS; i++) {
		subtract_weighted(d, &sizes[i].allocations);
		subtract_weighted(d, &sizes[i].bytes);
	}
	RECORD_EACH (struct record_site, site, d->view, record->heap.sites, next)
		for (enum site_measure measure = 0; measure < SITE_PEAK; measure++)
			subtract_weighted(d, &site->measures[measure]);
	subtract_weighted(d, &record->touch.pages);
	subtract_weighted(d, &record->touch.cost);
	SUBTRACT_REAL(record, touch.huge_cost);
	/* A heap that has not changed in the window is at its peak. */
	struct record_peak *peak = &record->heap.peaks[SPAN_WINDOW];
	if (record->heap.window_serial != record->window.serial)
		*peak = (struct record_peak){record->heap.live, peak->number + 1};
}

static void subtract_sums(const struct difference *d)
{
	struct record *record = d->view->record;
	RECORD_EACH (struct record_thread, thread, d->view, record->threads, next)
		subtract_thread(d, thread);
	RECORD_EACH (struct record_spikes, spikes, d->view, record->spikes, next)
		SUBTRACT(spikes, seen);
	for (enum problem problem = 0; problem < COUNTED_PROBLEMS; problem++)
		SUBTRACT(record, problems[problem]);
	subtract_heap(d);
	record->usage_baseline = d->earlier->usage;
}

/* A sample that is live at both ends adds no error. One that was freed has left the later variance
 * and has an error of its own, so it is added twice. */
static void set_growth(const struct difference *d, struct record_site *site)
{
	const struct weighted now = site->measures[SITE_LIVE],
	                      then = EARLIER(site)->measures[SITE_LIVE];
	const double freed = site->freed_variance - EARLIER(site)->freed_variance;
	site->measures[SITE_GROWTH] = (struct weighted){
	        now.sum - then.sum, MAX(now.variance - then.variance + 2 * freed, 0)};
	if (!d->view->record->heap.has_pinned)
		site->measures[SITE_PINNED] = (struct weighted){0};
}

void take_difference(const struct difference *d)
{
	struct record *record = d->view->record;
	if (d->has_earlier && !d->was_reset)
		subtract_sums(d);
	RECORD_EACH (struct record_site, site, d->view, record->heap.sites, next)
		set_growth(d, site);
}
