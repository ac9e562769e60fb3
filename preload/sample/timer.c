#include "sample/timer.h"

#include "base/clock.h"
#include "sample/probe.h"

/* What is left of a shorter call, once a preemption is taken out, is mostly the switch itself. */
enum { SHORTEST_CORRECTED_NS = 100000 };

double timer_record(struct record_thread *shared, const struct pending_sample *sample,
                    struct timing timing)
{
	/* The probe's cost drifts, so an empty one runs beside each sample. */
	const double empty = (double)probe_empty();
	shared->probes++;
	shared->probe_ticks +=
	        (LESSER(empty, 2 * shared->probe_ticks + 1) - shared->probe_ticks) / 16;
	const uint64_t left = timing.ticks - timing.own_ticks - clock_ticks(timing.lost_ns);
	if (clock_ns(left) < (timing.lost_ns > 0 ? SHORTEST_CORRECTED_NS : 0)) {
		sample->stratum->preempted++;
		return 0;
	}
	return sampler_record(sample->stratum, left, shared->probe_ticks + timing.extra_ticks);
}
