/* What the kernel says of a thread's turns on a CPU, from one reading to the next.
 *
 * A thread takes a reading whenever it finds that a jiffy has fired. So a call always begins in the
 * jiffy of the latest reading, and every jiffy since that reading fired inside the call. */
#pragma once

#include "record/record.h"

/* The process's CPU time at one moment. */
struct process_reading {
	uint64_t at, cpu_ns;
};

/* These are running totals, apart from `at`, which is in clock ticks. */
struct schedule {
	uint64_t at, coarse_ns, cpu_ns, charged_ns, sleeps, preemptions;
	struct process_reading process;
};

/* The time between two readings. */
struct stretch {
	double elapsed_ns, away_ns;
	/* Each jiffy that fired stands for one period, in which the thread ran or did not. */
	double running_ns, absent_ns;
	bool has_slept, was_preempted;
	struct process_reading process_before;
};

/* Takes a new thread's first reading. */
void schedule_begin(struct schedule *schedule);
/* Takes a reading. The CPU time since the last is added to `shared`, and earns the budget. */
struct stretch schedule_read(struct schedule *schedule, struct record_thread *shared);
/* Returns the share of the stretch's absence in which the thread was asleep by its own doing, as on
 * a lock. In the rest it waited for a CPU, or the whole process was stopped or throttled. */
double schedule_sleep_share(const struct stretch *stretch);
void schedule_after_fork(void);
