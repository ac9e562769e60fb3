/* Most scopes only add to sums. For stages and spikes, and for all scopes under a trace, each
 * single run is reported as well: to a histogram, a spike's journal, the trace or standard error.
 */
#pragma once

#include "state/tree.h"

/* These two make the frame an ACTION_TIME_RUN. */
void scope_run_begin(struct thread *thread, struct frame *frame, const struct cell *cell,
                     uint64_t now, uint64_t limit_us);
void scope_run_resume(struct thread *thread, struct frame *frame, const struct cell *cell);
void scope_run_end(struct thread *thread, const struct frame *frame, struct cell *cell,
                   uint64_t now);
/* A run that is suspended, as a fiber's is, has no one duration to report. */
void scope_run_abandon(struct thread *thread, const struct frame *frame);
