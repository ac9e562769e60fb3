#include "sample/timer.h"

#include "base/clock.h"
#include "sample/calibration.h"
#include "sample/probe.h"

/* A sample costs the program at least this many empty probes. Not all of that shows on a clock:
 * the rest is in drained pipelines, and in caches and predictors that have to be filled again. */
enum { PROBES_PER_SAMPLE = 24 };

void timer_init(struct timer *timer, struct record_thread *shared, uint64_t seed)
{
	timer->random = seed;
	/* A reused slot keeps its budgets, or short threads would always be on their first credit.
	 */
	if (!timer->preemption.shared)
		budgets_init(timer->budgets, clock_now());
	timer->preemption = (struct preemption){.shared = shared};
	calibration_begin_thread(shared);
}

bool timer_prepare(struct timer *timer, struct timing *timing, uint64_t now)
{
	const bool is_fair = preemption_prepare(&timer->preemption, timing->sample.weight, now);
	timing->before = timer->preemption.totals;
	return is_fair;
}

double timer_record(struct timer *timer, struct timing *timing, uint64_t ticks, uint64_t own_ticks,
                    double extra_ticks)
{
	struct record_thread *const shared = timer->preemption.shared;
	struct record_stratum *const stratum = timing->sample.stratum;
	const bool usable = preemption_correct(&timer->preemption, &timing->before, &ticks);
	/* The probe's cost drifts, so an empty one runs beside each sample and each warm-up. */
	const double empty = (double)probe_empty();
	if (!stratum)
		return 0;
	shared->probes++;
	shared->probe_ticks +=
	        (LESSER(empty, 2 * shared->probe_ticks + 1) - shared->probe_ticks) / 16;
	if (!usable || ticks < own_ticks) {
		stratum->preempted++;
		return 0;
	}
	return sampler_record(&timing->sample, ticks - own_ticks,
	                      shared->probe_ticks + extra_ticks);
}

void timer_pay(struct timer *timer, const struct timing *timing, uint32_t budget, uint64_t start)
{
	struct preemption *const preemption = &timer->preemption;
	const uint64_t now = clock_now();
	/* The work is counted twice, because a warm-up call did about as much before it. If the
	 * preemption totals were read within it, it is not counted: fewer samples would not spare
	 * those system calls. */
	const uint64_t twice = 2 * (now - start);
	const uint64_t seen = now - preemption->read_at > twice ? twice : 0;
	const uint64_t least = (uint64_t)(PROBES_PER_SAMPLE * preemption->shared->probe_ticks);
	if (!timing->sample.stratum)
		return;
	preemption_refresh(preemption, now);
	calibration_refresh(now);
	budget_spend(&timer->budgets[budget], timing->sample.weight, GREATER(seen, least),
	             preemption_cpu_ticks(preemption, now));
}
