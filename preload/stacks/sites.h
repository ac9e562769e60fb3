/* Call sites: a stack under a node, with weighted sums of the calls that were sampled there. */
#pragma once

#include "state/thread.h"

/* A request of at least this fraction of the sampling period is always sampled. */
enum { CERTAIN_FRACTION = 4 };

struct site_sample {
	struct record_cell *cell;
	uintptr_t stack; /* the stack pointer of the call */
	uint64_t now;
	double ticks; /* 0 unless the call was timed, as one of `weight` */
	uint32_t weight;
	uintptr_t block; /* 0 unless its bytes were sampled, with this `chance` */
	size_t size;
	double chance;
};

/* Readies the cell for the fast path, and runs `size` bytes off its countdown without counting
 * them. Returns the chance with which they were sampled, or 0 if they were not. */
double sites_draw(struct thread *thread, struct record_cell *cell, size_t size);
void sites_sample(struct thread *thread, const struct site_sample *sample);
void sites_after_fork(void);
