/* What is done for a single run of a scope: stages' RSS, histograms, pass times and the trace. */
#pragma once

#include "state/tree.h"

/* Makes the frame an ACTION_WATCH. */
void watch_begin(struct thread *thread, struct frame *frame, struct record_cell *cell, uint64_t now,
                 uint64_t limit_us);
void watch_end(struct thread *thread, struct frame *frame, struct record_cell *cell, uint64_t now);
/* A run that is suspended, as a fiber's is, has no one duration. */
void watch_abandon(struct thread *thread, const struct frame *frame);
void watch_resume(struct thread *thread, struct frame *frame, const struct record_cell *cell);
void watch_trace(struct record_thread *shared, record_offset name, enum kind kind, uint64_t start,
                 uint64_t ticks);
