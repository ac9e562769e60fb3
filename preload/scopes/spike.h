/* Spikes: a journal is kept while a scope with a limit is open, and saved if it runs too long. */
#pragma once

#include "state/thread.h"

void spike_begin(struct thread *thread, const struct frame *frame, record_offset name,
                 uint64_t limit_us);
/* Times here leave out the profiler's own. */
void spike_step_begin(struct thread *thread, record_offset name, uint64_t work_ticks);
void spike_step_end(struct thread *thread, uint64_t work_ticks);
void spike_abandon(struct thread *thread);
/* Call it before the thread moves to another cell, so that journals can count its allocations. */
void spike_switch_cell(struct thread *thread, const struct record_cell *to);
void spike_label(const char *text);

void spikes_reset(void);
void spikes_after_fork(void);
