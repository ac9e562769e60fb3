#include "runtime/reset.h"

#include "base/clock.h"
#include "memory/extents.h"
#include "memory/site_levels.h"
#include "sample/calibration.h"
#include "store/store.h"

#include <string.h>

/* Other threads go on adding to the sums, so a reset cannot clear them. It copies them instead. */
#define KEEP_BASELINE(object) keep_baseline(object, &(object)->baseline, sizeof *(object))

static void keep_baseline(const void *object, record_offset *baseline, size_t size)
{
	void *copy = object_at(*baseline, size, CACHE_LINE_BYTES);
	if (!copy)
		copy = store_take_aligned(size, CACHE_LINE_BYTES);
	if (copy)
		*baseline = offset_of(memmove(copy, object, size));
}

static void reset_thread(struct record_thread *thread)
{
	KEEP_BASELINE(thread);
	STORE_EACH (struct record_cell, cell, thread->root, place.newer) {
		KEEP_BASELINE(cell);
		cell->missed_rss = false;
		for (struct record_stream *stream = cell->counts.streams;
		     stream < cell->counts.streams + STREAMS; stream++) {
			stream->young_since = stream_count(stream);
			STORE_EACH (struct record_stratum, stratum, stream->strata, next)
				KEEP_BASELINE(stratum);
		}
	}
	STORE_EACH (struct record_flat, flat, thread->flats, next) {
		KEEP_BASELINE(flat);
		flat->longest_ns = flat->earlier_longest_ns = 0;
		STORE_EACH (struct record_octave, octave, flat->octaves, next)
			KEEP_BASELINE(octave);
	}
	STORE_EACH (struct record_counter, counter, thread->counters, next) {
		KEEP_BASELINE(counter);
		counter->max = counter->earlier_max = 0;
	}
}

void reset_profile(void)
{
	extents_check_all(self.thread->residency);
	calibration_update_clocks();
	record->since = clock_now();
	STORE_EACH (struct record_thread, thread, record->threads, next)
		reset_thread(thread);
	STORE_EACH (struct record_spikes, spikes, record->spikes, next)
		KEEP_BASELINE(spikes);
	STORE_EACH (struct record_site, site, record->heap.sites, next)
		KEEP_BASELINE(site);
	KEEP_BASELINE(record);
	site_levels_restart_peaks();
	record->resets++;
}
