/* A spike is a run of a scope that passes its time limit. While such a scope is open, its thread
 * keeps a journal. The journals of each name's slowest runs are copied to the record.
 *
 * `work_ticks` is the clock less the thread's time in wallprof. */
#pragma once

#include "state/thread.h"

void spike_begin(struct thread *thread, const struct frame *frame, record_offset name,
                 uint64_t limit_us);
void spike_step_begin(struct thread *thread, record_offset name, uint64_t work_ticks);
void spike_step_end(struct thread *thread, uint64_t work_ticks);
void spike_abandon(struct thread *thread);
/* Call this before the thread moves to another cell, so that journals can count allocations. */
void spike_switch_cell(struct thread *thread, const struct cell *to);
/* Call this for each timed allocator call. */
void spike_note_sample(struct thread *thread, double ticks, uint32_t weight);
/* Call this for a long call that was not timed, with the least time that it can have taken. */
void spike_note_stall(struct thread *thread, double ticks);
void spike_label(struct thread *thread, const char *text);

void spikes_after_fork(void);
