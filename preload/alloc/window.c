#include "alloc/window.h"

#include "alloc/flag.h"
#include "alloc/site_sampler.h"
#include "base/config.h"
#include "base/lock.h"
#include "store/store.h"

static struct lock changing;

static void open_or_close(bool is_open)
{
	if (!lock_try(&changing))
		return;
	if (config.mode == MODE_SAMPLED && !config.observed)
		flag_route_calls(is_open);
	record->window.is_open = is_open;
	lock_release(&changing);
}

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
	if (window.is_open != (now < window.until))
		open_or_close(!window.is_open);
	if (thread->window_serial == window.serial)
		return;
	thread->window_serial = window.serial;
	STORE_EACH (struct record_cell, cell, thread->shared->root, place.newer)
		for (size_t i = 0; i < STREAMS; i++)
			sampler_restart(&cell->counts.streams[i]);
	restart_maxima(thread->shared);
	site_sampler_restart_time();
}

void window_after_fork(void)
{
	lock_release(&changing);
	flag_route_calls(config.observed);
}
