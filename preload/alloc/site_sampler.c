#include "alloc/site_sampler.h"

#include "base/config.h"
#include "base/random.h"
#include "memory/live_blocks.h"
#include "sample/budget.h"
#include "store/store.h"

enum {
	SHORTEST_PERIOD_BYTES = 4 << 10,
	BYTE_DOUBLINGS = 7,
	ALWAYS_SAMPLED_BYTES = (SHORTEST_PERIOD_BYTES << BYTE_DOUBLINGS) / CERTAIN_FRACTION,
	/* A period doubles if a round of samples is too quick, and halves if one is too slow. */
	SAMPLES_PER_ROUND = 32,
	QUICK_ROUND_NS = 64000000,
	SLOW_ROUND_NS = 4 * QUICK_ROUND_NS,
	/* With more, the block filter would stop many frees. */
	MANY_LIVE_SAMPLES = 1024,
	/* Without stacks the period only bounds the bytes that a failed request can add. */
	PERIOD_WITHOUT_STACKS = 64 << 20,
	/* The period of time starts at this, and grows by a fraction of the time so far. */
	FIRST_PERIOD_NS = 8000,
	AGE_PER_PERIOD = 512,
};

/* Threads race on these, which can only move a change of period a little. */
static struct density {
	uint32_t doublings, samples;
	uint64_t since;
} small_density, large_density, pooled_density;
static uint64_t time_sampled_since;

static void adapt(struct density *density, uint64_t now)
{
	const uint32_t doublings = density->doublings;
	const double round_ns = clock_ns(now - density->since);
	const bool is_complete = density->samples >= SAMPLES_PER_ROUND;
	if (!is_complete && round_ns < SLOW_ROUND_NS)
		return;
	const bool has_many = live_blocks_count() > MANY_LIVE_SAMPLES;
	*density = (struct density){.doublings = doublings, .since = now};
	if (is_complete && (round_ns < QUICK_ROUND_NS || has_many))
		density->doublings = LESSER(doublings + 1, BYTE_DOUBLINGS);
	else if (!is_complete && !has_many && doublings)
		density->doublings = doublings - 1;
}

static uint64_t byte_period(const struct density *density)
{
	const uint32_t level = config.period ? 0 : budget_level();
	if (config.stacks == STACKS_OFF)
		return (uint64_t)PERIOD_WITHOUT_STACKS << level;
	return (uint64_t)SHORTEST_PERIOD_BYTES << (density->doublings + level);
}

static int64_t draw_gap(struct thread *thread, uint64_t period)
{
	if (period > record->heap.longest_period)
		record->heap.longest_period = period;
	return (int64_t)(random_exponential(&thread->random) * (double)period);
}

/* `left` is a countdown that was drawn with the mean `drawn_with`. */
static double count_down(struct thread *thread, struct density *density, int64_t *left,
                         uint64_t *drawn_with, size_t size)
{
	const uint64_t period = byte_period(density);
	if (!*drawn_with) {
		*drawn_with = period;
		*left = draw_gap(thread, period);
	}
	double chance = 0;
	if (size >= *drawn_with / CERTAIN_FRACTION)
		chance = 1;
	else if ((int64_t)size > *left)
		chance = chance_of_hit((double)size / (double)*drawn_with);
	else
		*left -= (int64_t)size;
	/* The gap has no memory, so it may be drawn afresh whenever the period changes. */
	if (chance > 0 || *drawn_with != period) {
		*drawn_with = period;
		*left = draw_gap(thread, period);
	}
	if (chance > 0 && size < ALWAYS_SAMPLED_BYTES)
		density->samples++;
	return config.stacks == STACKS_OFF ? 0 : chance;
}

double sample_bytes(struct thread *thread, struct cell *cell, size_t size, uint64_t now)
{
	struct record_counts *const counts = &cell->shared->counts;
	if (config.stacks == STACKS_ALL)
		return 1;
	const bool is_large = size >= LARGE_FROM_BYTES;
	counts->fast_limit = LARGE_FROM_BYTES;
	adapt(is_large ? &large_density : &small_density, now);
	if (is_large)
		return count_down(thread, &large_density, &cell->large_bytes_left,
		                  &cell->large_period, size);

	int64_t left = counts->bytes_left;
	const double chance = count_down(thread, &small_density, &left, &cell->small_period, size);
	/* This countdown also counts bytes, and that count must stay as it is. */
	const int64_t change = left - counts->bytes_left;
	counts->bytes_left = left;
	counts->bytes_issued += (uint64_t)change;
	return chance;
}

double sample_pooled(struct thread *thread, struct countdown *countdown, size_t size, uint64_t now)
{
	if (config.stacks == STACKS_ALL) {
		countdown->left = 0;
		return 1;
	}
	adapt(&pooled_density, now);
	return count_down(thread, &pooled_density, &countdown->left, &countdown->period, size);
}

double sample_time(struct thread *thread, double ticks, uint64_t now)
{
	const double age_ns = clock_ns(now - GREATER(time_sampled_since, record->since));
	const double chance = __builtin_fabs(ticks) * host_clock.ns_per_tick /
	                      (FIRST_PERIOD_NS + GREATER(age_ns, 0) / AGE_PER_PERIOD);
	if (config.stacks == STACKS_OFF || ticks == 0 || random_uniform(&thread->random) > chance)
		return 0;
	return LESSER(chance, 1);
}

void site_sampler_restart_time(uint64_t now)
{
	time_sampled_since = now;
}

void site_sampler_after_fork(void)
{
	small_density = large_density = pooled_density = (struct density){0};
}
