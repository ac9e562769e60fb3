/* A thread may be halfway through adding to a sum, and would undo a plain store. So the busiest
 * sums get a baseline, the counts are rewound by what they hold, and counters change sides. */
#include "runtime/reset.h"

#include "alloc/heap.h"
#include "record/render.h"
#include "scopes/spike.h"
#include "state/thread.h"
#include "store/store.h"

#include <string.h>

static void reset_stream(struct record_view *view, struct record_stream *stream)
{
	__atomic_fetch_sub(&stream->issued, stream_count(stream), __ATOMIC_RELAXED);
	stream->gap = (stream->left > 0 ? (uint32_t)stream->left : 0) + stream->rehearsal + 1;
	RECORD_EACH (struct record_stratum, stratum, view, stream->strata, next)
		*stratum =
		        (struct record_stratum){.next = stratum->next, .weight = stratum->weight};
}

static void reset_cells(struct record_view *view, const struct record_thread *thread, uint64_t now)
{
	RECORD_EACH (struct record_cell, cell, view, thread->root, newer) {
		cell->baseline = cell->costs;
		if (thread->running && thread->timed == (uintptr_t)cell)
			cell->baseline.ticks += rise_between(thread->last, now);
		cell->bytes_baseline += cell_bytes(cell);
		for (size_t i = 0; i < STREAMS; i++)
			reset_stream(view, &cell->meter.streams[i]);
		cell->rss_delta_bytes = 0;
		cell->hits = 0;
		cell->observed_ns = cell->observed_squares = 0;
	}
}

static void reset_thread(struct record_view *view, struct record_thread *thread, uint64_t now)
{
	reset_cells(view, thread, now);
	RECORD_EACH (struct record_flat, flat, view, thread->flats, next) {
		flat->baseline = flat->ticks + (flat->depth ? rise_between(flat->since, now) : 0);
		flat->longest_ns = 0;
		RECORD_EACH (struct record_octave, octave, view, flat->octaves, next)
			memset(octave->counts, 0, sizeof octave->counts);
	}
	RECORD_EACH (struct record_counter, counter, view, thread->counters, next)
		counter->sides[!record->side].amounts = (struct record_amounts){0};
	memset(thread->stalls, 0, sizeof thread->stalls);
	thread->trace_events = thread->looks = thread->preempted_ticks = 0;
	thread->watched_ns = thread->ran_ns = thread->waited_ns = 0;
	thread->lives = thread->running;
}

void reset_profile(void)
{
	if (!thread_enter())
		return;
	struct record_view view = record_view(record, RECORD_BYTES);
	const uint64_t now = clock_now();
	RECORD_EACH (struct record_thread, thread, &view, record->threads, next)
		reset_thread(&view, thread, now);
	__atomic_store_n(&record->side, !record->side, __ATOMIC_SEQ_CST);
	RECORD_EACH (struct record_thread, thread, &view, record->threads, next)
		for (size_t i = 0; i < COUNTER_SHORTCUTS; i++)
			__atomic_store_n(&thread->shortcuts[i], NULL, __ATOMIC_RELAXED);
	spikes_reset();
	heap_reset();
	memset(record->troubles, 0, sizeof record->troubles);
	record->since = now;
	record->cpu_ns = record->cpu_baseline_ns = system_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	record->resets++;
	thread_leave();
}
