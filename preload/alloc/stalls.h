/* Keeps each thread's slowest timed calls, with their moments and call stacks. */
#pragma once

#include "state/thread.h"

/* Finds the site of a call that is kept, if it has none yet. */
void stalls_note(struct thread *thread, const struct cell *cell, struct record_stall call);
