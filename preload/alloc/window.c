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
		counter->earlier_max = GREATER(counter->earlier_max, counter->max);
		counter->max = 0;
	}
}

void window_follow_slowly(struct thread *thread)
{
	thread->hooks.window_serial = record->control.serial;
	for (struct cell *cell = thread->newest_cell; cell; cell = cell->older)
		for (uint32_t i = 0; i < STREAMS; i++)
			sampler_restart(cell_stream(cell, i));
	restart_maxima(thread->shared);
	site_sampler_restart_time(clock_now());
}
