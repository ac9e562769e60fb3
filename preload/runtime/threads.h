/* Gives each thread a slot, from its first call to its end.
 *
 * Slots are in one list, and are never freed. The first threads each keep theirs, for the view by
 * thread. Later ones take over the slot of a dead thread, so that memory stays bounded. */
#pragma once

#include "state/thread.h"

bool threads_init(void);
/* The calling thread's time counts from `since`. Returns false if there is no room for it. */
bool threads_attach(uint64_t since);
/* Sets or clears a reason on all threads, present and future. */
void threads_set_slow(enum slow_reason reason, bool on);
void threads_after_fork(void);
