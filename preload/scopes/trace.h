/* Under WALLPROF_TRACE, each thread keeps its newest intervals and instants in a ring. */
#pragma once

#include "state/thread.h"

void trace_add(struct thread *thread, struct record_event event);
