/* Decides which calls are charged to their sites. Requests are chosen in proportion to their bytes,
 * and timed calls in proportion to the time that they stand for.
 *
 * Small and large requests have a period each, so that a few small blocks are not lost among many
 * large ones. A period is as short as it can be while its samples stay cheap. */
#pragma once

#include "state/thread.h"

/* A request of at least this fraction of the mean gap is always sampled. */
enum { CERTAIN_FRACTION = 4 };

/* Readies the cell for the fast path, and takes `size` bytes off its countdown without counting
 * them. Returns the chance with which they were sampled, or 0 if they were not. */
double sample_bytes(struct thread *thread, struct cell *cell, size_t size, uint64_t now);

/* The bytes until the next sample, and the mean with which they were drawn, or 0. */
struct countdown {
	int64_t left;
	uint64_t period;
};

/* This is sample_bytes() for an interpreter's pools, whose hooks keep their own countdown. */
double sample_pooled(struct thread *thread, struct countdown *countdown, size_t size, uint64_t now);
/* Returns the chance with which a timed call that stands for `ticks` was chosen, or 0. */
double sample_time(struct thread *thread, double ticks, uint64_t now);
void site_sampler_restart_time(uint64_t now);
void site_sampler_after_fork(void);
