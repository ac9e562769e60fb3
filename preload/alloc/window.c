#include "alloc/window.h"

#include "alloc/site_sampler.h"
#include "store/store.h"

static void restart_maxima(const struct record_thread *shared)
{
	STORE_EACH (struct record_flat, flat, shared->flats, next) {
		flat->earlier_longest_ns = GREATER(flat->earlier_longest_ns, flat->longest_ns);
		flat->longest_ns = 0;
	}
	STORE_EACH (struct record_counter, counter, shared->counters, next) {
		struct amounts *const amounts = &counter->sides[record->counter_side].amounts;
		counter->earlier_max = GREATER(counter->earlier_max, amounts->max);
		amounts->max = 0;
	}
}

void window_follow_slowly(struct thread *thread, uint64_t now)
{
	const struct record_window window = record->window;
	record->window.is_open = now < window.until;
	if (thread->window_serial == window.serial)
		return;
	thread->window_serial = window.serial;
	STORE_EACH (struct record_cell, cell, thread->shared->root, place.newer)
		for (size_t i = 0; i < STREAMS; i++)
			sampler_restart(&cell->counts.streams[i]);
	restart_maxima(thread->shared);
	site_sampler_restart_time(now);
}
