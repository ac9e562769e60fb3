/* The host's part in `wallprof attach`. That command writes a window's number into the record. Each
 * thread finds it at its next jiffy or slow path, and times calls densely again. */
#pragma once

#include "state/thread.h"
#include "store/mapping.h"

void window_follow_slowly(struct thread *thread);

/* The thread is busy. */
INLINE void window_follow(struct thread *thread)
{
	if (unlikely(thread->hooks.window_serial != record->control.serial))
		window_follow_slowly(thread);
}
