/* Keeps time spent waiting for a CPU out of timed samples, and time spent waiting for a lock in.
 *
 * The kernel clears a thread's rseq descriptor when it preempts it, which costs no system call to
 * see. How long the thread was away comes from its CPU clock, read every few milliseconds, after a
 * preemption, and again after a long sample. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Running totals for one thread. */
struct absences {
	uint64_t off_cpu_ticks, sleeps, switches, interruptions;
};

struct stopwatch {
	struct absences totals;
	uint64_t checked_at, cpu_ns;
	uint64_t interruptions_checked;
};

struct lap {
	uint64_t start;
	struct absences before;
	bool waited; /* for another thread */
};

/* A clock that runs only while the thread does. It may step back a little at a check. */
uint64_t stopwatch_cpu_ticks(const struct stopwatch *watch, uint64_t now);
/* Call it just before the clock is read for lap->start. Returns false if its system calls cost the
 * thread its turn: the first call after that is no fair sample of the others. */
bool stopwatch_prepare(struct stopwatch *watch, struct lap *lap, uint32_t weight, uint64_t now);
/* Corrects the lap's `ticks`. Returns false if it was preempted and cannot be corrected. */
bool stopwatch_check(struct stopwatch *watch, struct lap *lap, uint64_t *ticks);
/* Call it after a lap, when a system call can spoil no sample. */
void stopwatch_rest(struct stopwatch *watch, uint64_t now);
