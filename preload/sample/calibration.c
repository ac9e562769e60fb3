#include "sample/calibration.h"

#include "base/clock.h"
#include "base/config.h"
#include "base/system.h"
#include "sample/probe.h"
#include "sample/sampler.h"
#include "store/store.h"

enum { REPEATS = 256, REST_PER_REFRESH = 200, LONGEST_REFRESH_NS = 20000000 };

/* Interruptions only add time, and the first round is cold. */
double calibration_median(double rounds[CALIBRATION_ROUNDS])
{
	for (int i = 1; i < CALIBRATION_ROUNDS; i++) {
		for (int j = i; j && rounds[j] < rounds[j - 1]; j--) {
			const double larger = rounds[j - 1];
			rounds[j - 1] = rounds[j];
			rounds[j] = larger;
		}
	}
	return rounds[CALIBRATION_ROUNDS / 2];
}

/* A processor can run at a quarter of its speed for a moment, so a much higher figure is dropped.
 */
double calibration_blend(double first, double last)
{
	if (first > 2 * last || last > 2 * first)
		return LESSER(first, last);
	return (first + last) / 2;
}

/* Several counters take turns, since in a program a whole call lies between two uses of one. */
static double measure_call(void)
{
	static struct record_counts counts[4];
	double rounds[CALIBRATION_ROUNDS];
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		counts[i] = (struct record_counts){.fast_limit = LARGE_FROM_BYTES,
		                                   .bytes_left = INT32_MAX,
		                                   .streams[OP_MALLOC].left = INT32_MAX};
	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		const uint64_t start = clock_now();
		for (size_t i = 0; i < REPEATS; i++) {
			sampler_count_request(&counts[i % COUNT_OF(counts)], OP_MALLOC, 16);
			compiler_barrier();
		}
		rounds[round] = (double)(clock_now() - start) / REPEATS;
	}
	return calibration_median(rounds);
}

void calibration_update_clocks(void)
{
	const uint64_t cpu_ns = system_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct record_usage usage = system_usage(RUSAGE_SELF);
	usage.children_cpu_ns = system_usage(RUSAGE_CHILDREN).cpu_ns;
	if (!usage.minor_faults)
		usage = record->usage;
	usage.cpu_ns = cpu_ns ? cpu_ns : record->usage.cpu_ns;
	record->usage = usage;
	clock_refine();
	record->ns_per_tick = host_clock.ns_per_tick;
}

void calibration_begin(struct record_calibration inherited)
{
	calibration_update_clocks();
	record->first_usage = record->usage;
	record->calibration = inherited;
	if (inherited.call <= 0)
		record->calibration.call = measure_call();
}

void calibration_begin_thread(struct record_thread *shared)
{
	double rounds[CALIBRATION_ROUNDS];
	if (shared->probes || config.mode < MODE_FULL)
		return;
	for (int round = 0; round < CALIBRATION_ROUNDS; round++)
		rounds[round] = (double)probe_empty();
	shared->probe_ticks = calibration_median(rounds);
	shared->probes = CALIBRATION_ROUNDS;
}

void calibration_refresh(uint64_t now)
{
	static uint64_t due;
	if (now < due || record->state != RECORD_RUNNING)
		return;
	const uint64_t age = now - host_clock.first_ticks;
	due = now + LESSER(age, clock_ticks(LONGEST_REFRESH_NS));
	calibration_update_clocks();
	/* The kernel sums the process's CPU time over its threads, which is slow if they are many.
	 */
	due = GREATER(due, now + LESSER(age, REST_PER_REFRESH * (clock_now() - now)));
}

void calibration_end(void)
{
	struct record_calibration *const costs = &record->calibration;
	costs->call = calibration_blend(costs->call, measure_call());
	calibration_update_clocks();
}
