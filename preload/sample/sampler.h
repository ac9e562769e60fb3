/* Decides which calls to time, within a budget, and keeps their sums. docs/estimators.md derives
 * it. */
#pragma once

#include "record/record.h"

/* One budget for each class of allocator call, and these. */
enum { BUDGET_LEAVES = CLASSES, BUDGET_STACKS, BUDGETS };

struct budget {
	double credit_ns, usual_ns, age_ns;
	uint64_t paid_until;
	uint32_t level; /* each level samples half as often */
};

struct sampler {
	uint64_t random;
	struct budget budgets[BUDGETS];
};

/* The right to time one call, which stands for `weight`. */
struct ticket {
	struct record_stratum *stratum; /* null in a rehearsal */
	uint32_t weight;
	bool timed;
};

void sampler_init(struct sampler *sampler, uint64_t seed);
/* Counts the call that ends a stream's gap, and draws the next gap. */
struct ticket sampler_take(struct sampler *sampler, struct record_stream *stream, uint32_t budget);
void sampler_count_rehearsal(struct record_stream *stream);
/* Counts a call that is timed for certain, outside the gaps. */
struct ticket sampler_take_certain(struct record_stream *stream);
/* Makes a ticket stand for its own call alone. */
void sampler_set_apart(struct record_stream *stream, struct ticket *ticket);
/* Returns the corrected time. A sample that is not `sound` is only counted as preempted. */
double sampler_record(const struct ticket *ticket, bool sound, uint64_t ticks, double calibration);
/* The least that a timed call costs the program, in empty probes. Not all of it shows on a clock:
 * the rest is in drained pipelines, and in caches and predictors that the program has to fill
 * again. */
enum { PROBES_PER_SAMPLE = 24 };
/* Pays for a sample of the given weight, and adjusts the budget's level. */
void sampler_spend(struct sampler *sampler, uint32_t budget, uint32_t weight, uint64_t ticks,
                   uint64_t now);

typedef uintptr_t (*timed_function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/* Times `function` between fenced clock readings. */
uint64_t sampler_time(timed_function function, const uintptr_t *arguments, uintptr_t *result);
uint64_t sampler_empty_probe(void);
/* Times an empty probe beside a real one, since its cost drifts. */
void sampler_refresh_probe(struct record_thread *shared, const struct ticket *ticket);

/* In (0, 1]. */
double sampler_uniform(struct sampler *sampler);
double sampler_exponential(struct sampler *sampler);
/* 1 - exp(-x): the chance that a span of x mean gaps holds a sample. */
double chance_of_hit(double x);
