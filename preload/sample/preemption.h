/* Keeps waits for a CPU out of timed samples, and waits for a lock in them.
 *
 * The kernel clears a thread's rseq descriptor when it preempts the thread, and seeing that takes
 * no system call. How long the thread was away comes from its CPU clock. That is read every few
 * milliseconds, after a preemption, and after a long sample. */
#pragma once

#include "record/record.h"

/* A thread's running totals of the times that it lost its CPU. */
struct absences {
	uint64_t off_cpu_ticks, sleeps, switches, interruptions;
};

struct preemption {
	struct record_thread *shared;
	struct absences totals;
	/* These are the clocks and the interruptions when the kernel was last asked. */
	uint64_t read_at, cpu_ns, interruptions_read;
	uint64_t queued_ns; /* The thread has waited about this long after preemptions. */
	/* These are about the sample that was corrected last. */
	bool waited_for_lock;
	uint64_t slept_ticks;
};

/* This clock runs only while the thread does. It may step back a little when the kernel is asked.
 */
static inline uint64_t preemption_cpu_ticks(const struct preemption *state, uint64_t now)
{
	return now - state->totals.off_cpu_ticks;
}

/* Call this just before a sample. Returns false if its system calls cost the thread its turn,
 * because the first call after that is no fair sample of the others. */
bool preemption_prepare(struct preemption *state, uint32_t weight, uint64_t now);
/* Takes waits for a CPU out of `ticks`, given the totals from before the sample. Returns false if
 * the sample was preempted and cannot be corrected. */
bool preemption_correct(struct preemption *state, const struct absences *before, uint64_t *ticks);
/* Takes a wait for a CPU out of wallprof's own work, which began `ticks` ago. */
uint64_t preemption_exclude(struct preemption *state, uint64_t ticks);
/* Call this after a sample, when a system call can spoil none. */
void preemption_refresh(struct preemption *state, uint64_t now);
