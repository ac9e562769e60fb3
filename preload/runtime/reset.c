#include "runtime/reset.h"

#include "alloc/first_touch.h"
#include "alloc/heap.h"
#include "base/clock.h"
#include "sample/calibration.h"
#include "scopes/spike.h"
#include "store/store.h"

#include <string.h>

static void reset_stream(struct record_stream *stream)
{
	__atomic_fetch_sub(&stream->issued, stream_count(stream), __ATOMIC_RELAXED);
	stream->young_since = 0;
	stream->gap = (stream->left > 0 ? (uint32_t)stream->left : 0) + stream->warm_up + 1;
	STORE_EACH (struct record_stratum, stratum, stream->strata, next)
		*stratum =
		        (struct record_stratum){.next = stratum->next, .weight = stratum->weight};
}

static void reset_cell(const struct record_thread *thread, struct record_cell *cell, uint64_t now)
{
	cell->baseline = cell->times;
	if (thread->running && thread->timed == (uintptr_t)cell)
		cell->baseline.ticks += rise_between(thread->timed_since, now);
	cell->counts.bytes_baseline += cell_bytes(cell);
	for (size_t i = 0; i < STREAMS; i++)
		reset_stream(&cell->counts.streams[i]);
	cell->rss_delta_bytes = 0;
	cell->missed_rss = false;
	memset(cell->hits, 0, sizeof cell->hits);
}

static void reset_thread(struct record_thread *thread, uint64_t now)
{
	STORE_EACH (struct record_cell, cell, thread->root, place.newer)
		reset_cell(thread, cell, now);
	STORE_EACH (struct record_flat, flat, thread->flats, next) {
		flat->baseline = flat->ticks + (flat->depth ? rise_between(flat->since, now) : 0);
		flat->longest_ns = flat->earlier_longest_ns = 0;
		STORE_EACH (struct record_octave, octave, flat->octaves, next)
			memset(octave->counts, 0, sizeof octave->counts);
	}
	STORE_EACH (struct record_counter, counter, thread->counters, next) {
		counter->sides[!record->counter_side].amounts = (struct amounts){0};
		counter->earlier_max = 0;
	}
	memset(thread->stalls, 0, sizeof thread->stalls);
	thread->trace_events = thread->cpu_ns = thread->charged_ns = 0;
	thread->slow_ticks = thread->stalled_ns = thread->blocked_ns = 0;
	thread->lives = thread->running;
}

void reset_profile(void)
{
	const uint64_t now = clock_now();
	STORE_EACH (struct record_thread, thread, record->threads, next)
		reset_thread(thread, now);
	__atomic_store_n(&record->counter_side, !record->counter_side, __ATOMIC_SEQ_CST);
	STORE_EACH (struct record_thread, thread, record->threads, next)
		for (size_t i = 0; i < COUNTER_SHORTCUTS; i++)
			__atomic_store_n(&thread->counter_shortcuts[i], NULL, __ATOMIC_RELAXED);
	spikes_reset();
	first_touch_reset(self.thread);
	heap_reset();
	memset(record->problems, 0, sizeof record->problems);
	record->since = now;
	calibration_update_clocks();
	record->usage_baseline = record->usage;
	record->resets++;
}
