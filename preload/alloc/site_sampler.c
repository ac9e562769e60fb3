#include "alloc/site_sampler.h"

#include "base/config.h"
#include "base/random.h"
#include "store/store.h"

enum {
	DOUBLINGS = 5,
	FIRST_PERIOD_BYTES = 16 << 10,
	BYTE_SAMPLES_PER_DOUBLING = 32,
	FIRST_PERIOD_NS = 8000,
	TIME_SAMPLES_PER_DOUBLING = 64,
	/* Without stacks the period only bounds the bytes that a failed request can add. */
	PERIOD_WITHOUT_STACKS = 64 << 20,
};

static uint32_t time_samples;

static uint64_t byte_period(const struct thread *thread)
{
	if (config.stacks == STACKS_OFF)
		return PERIOD_WITHOUT_STACKS;
	const uint64_t doublings =
	        LESSER(record->heap.samples / BYTE_SAMPLES_PER_DOUBLING, DOUBLINGS);
	const uint32_t level = config.period ? 0 : thread->timer.budgets[BUDGET_STACKS].level;
	return (uint64_t)FIRST_PERIOD_BYTES << (doublings + level);
}

/* The count of bytes stays as it is. */
static void set_bytes_left(struct record_counts *counts, int64_t left)
{
	const int64_t change = left - counts->bytes_left;
	counts->bytes_left = left;
	counts->bytes_issued += (uint64_t)change;
}

static void draw_gap(struct thread *thread, struct cell *cell, uint64_t period)
{
	cell->byte_period = period;
	set_bytes_left(&cell->shared.counts,
	               (int64_t)(random_exponential(&thread->timer.random) * (double)period));
	if (period > record->heap.longest_period)
		record->heap.longest_period = period;
}

double sample_bytes(struct thread *thread, struct cell *cell, size_t size)
{
	struct record_counts *const counts = &cell->shared.counts;
	if (config.stacks == STACKS_ALL)
		return 1;
	const uint64_t period = byte_period(thread);
	if (!cell->byte_period)
		draw_gap(thread, cell, period);
	counts->fast_limit = LARGE_FROM_BYTES;

	double chance = 0;
	if (size >= cell->byte_period / CERTAIN_FRACTION)
		chance = 1;
	else if ((int64_t)size > counts->bytes_left)
		chance = chance_of_hit((double)size / (double)cell->byte_period);
	else
		set_bytes_left(counts, counts->bytes_left - (int64_t)size);
	/* The gap has no memory, so it may be drawn afresh whenever the period changes. */
	if (chance > 0 || cell->byte_period != period)
		draw_gap(thread, cell, period);
	return config.stacks == STACKS_OFF ? 0 : chance;
}

double sample_time(struct thread *thread, double ticks)
{
	const uint32_t doublings = LESSER(time_samples / TIME_SAMPLES_PER_DOUBLING, DOUBLINGS);
	const double chance =
	        __builtin_fabs(ticks) * host_clock.ns_per_tick / (FIRST_PERIOD_NS << doublings);
	if (config.stacks == STACKS_OFF || ticks == 0 ||
	    random_uniform(&thread->timer.random) > chance)
		return 0;
	if (doublings < DOUBLINGS)
		time_samples++;
	return LESSER(chance, 1);
}

void site_sampler_after_fork(void)
{
	time_samples = 0;
}
