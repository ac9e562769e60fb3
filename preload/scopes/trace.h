/* Under WALLPROF_TRACE, each thread keeps its newest intervals and instants in a ring. */
#pragma once

#include "record/record.h"

void trace_add(struct record_thread *shared, struct record_event event);
