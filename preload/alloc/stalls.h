/* Keeps each thread's slowest timed calls, with their moments and call stacks. */
#pragma once

#include "state/thread.h"

/* `stack` is the host's stack pointer, from which a site is found if the call has none yet. */
void stalls_note(struct thread *thread, uintptr_t stack, struct record_stall call);
