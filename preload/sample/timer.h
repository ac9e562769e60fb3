/* Takes a thread's timed samples, of allocator calls and of leaves alike. It ties together the
 * sampler, the budgets and the check for preemption.
 *
 * A sample goes through timer_take(), timer_prepare(), the timing itself, timer_record() and
 * timer_pay(). */
#pragma once

#include "sample/budget.h"
#include "sample/preemption.h"
#include "sample/sampler.h"

struct timer {
	uint64_t random;
	struct budget budgets[BUDGETS];
	struct preemption preemption;
};

struct timing {
	struct pending_sample sample;
	struct absences before;
};

void timer_init(struct timer *timer, struct record_thread *shared, uint64_t seed);

INLINE struct pending_sample timer_take(struct timer *timer, struct record_stream *stream,
                                        uint32_t budget)
{
	return sampler_take(stream, &timer->budgets[budget], &timer->random);
}

/* Returns what preemption_prepare() does. */
bool timer_prepare(struct timer *timer, struct timing *timing, uint64_t now);
/* `own_ticks` of the measured `ticks` were wallprof's, and the probe reads `extra_ticks` more than
 * an empty one. Returns the corrected time, or 0 if the sample does not count. */
double timer_record(struct timer *timer, struct timing *timing, uint64_t ticks, uint64_t own_ticks,
                    double extra_ticks);
/* Charges a budget for the work around the sample, which has been going on since `start`. */
void timer_pay(struct timer *timer, const struct timing *timing, uint32_t budget, uint64_t start);
