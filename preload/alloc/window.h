/* The host's part in `wallprof attach`. That command writes a lease and a window's number into the
 * record. Each thread finds them at its next jiffy or slow path, and times calls densely again. */
#pragma once

#include "state/thread.h"
#include "store/mapping.h"

void window_follow_slowly(struct thread *thread, uint64_t now);

/* The thread is busy. */
INLINE void window_follow(struct thread *thread, uint64_t now)
{
	const struct record_window *const window = &record->window;
	if (unlikely(window->is_open != (now < window->until)) ||
	    unlikely(thread->window_serial != window->serial))
		window_follow_slowly(thread, now);
}

/* This spares the clock, and so leaves the end of a lease to other calls. */
INLINE void window_follow_if_new(struct thread *thread)
{
	if (unlikely(thread->window_serial != record->window.serial))
		window_follow_slowly(thread, clock_now());
}
