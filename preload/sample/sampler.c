#include "sample/sampler.h"

#include "base/clock.h"
#include "base/config.h"
#include "store/store.h"

#include <string.h>

enum { TOP_LEVEL = 18, RAMP_SAMPLES = 16, UNTIMED_GAP = 1 << 24 };

/* A rarely used probe finds the branch predictor cold, and reads 10 to 30 ns too much. So the call
 * just before a sample goes through it as well, and its time is thrown away. */
enum { REHEARSED_FROM_WEIGHT = 64, BRANCH_HISTORY = 100 };

/* The share of a thread's CPU time that each budget may use, and what it may use at once at the
 * start. */
static const struct {
	double share, burst_ns;
} allowances[BUDGETS] = {
        [CLASS_SMALL] = {0.006, 1e5},   [CLASS_LARGE] = {0.0015, 3e5}, [CLASS_HUGE] = {0.003, 1e6},
        [CLASS_DRAIN] = {0.0025, 1e5},  [CLASS_TOP] = {0.001, 2e5},    [CLASS_MERGE] = {0.001, 2e5},
        [BUDGET_LEAVES] = {0.005, 5e5}, [BUDGET_STACKS] = {0.02, 5e6},
};
/* A short run needs more than its share, which therefore starts higher and soon falls. */
static const double youth_ns = 5e7, youth_bonus = 2;
static const double full_credit_ns = 1e5;

void sampler_init(struct sampler *sampler, uint64_t seed)
{
	const uint64_t now = clock_now();
	sampler->random = seed;
	/* A reused slot keeps its budgets, or short threads would always be in their burst. */
	for (size_t i = 0; i < BUDGETS; i++)
		if (!sampler->budgets[i].paid_until)
			sampler->budgets[i] =
			        (struct budget){allowances[i].burst_ns, 500, 0, now, 0};
}

/* SplitMix64. */
double sampler_uniform(struct sampler *sampler)
{
	uint64_t x = sampler->random += UINT64_C(0x9e3779b97f4a7c15);
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return (double)(int64_t)(((x ^ x >> 31) >> 11) + 1) * 0x1p-53;
}

/* For x in (0, 1], to about 1e-7 of itself. Loading libm would cost every process more than this.
 */
static double minus_log(double x)
{
	uint64_t bits;
	memcpy(&bits, &x, sizeof bits);
	const int64_t halvings = (int64_t)(UINT64_C(0x3ff6a09e667f3bcd) - bits) >> 52;
	bits += (uint64_t)halvings << 52;
	memcpy(&x, &bits, sizeof x);
	const double t = (1 - x) / (1 + x), square = t * t;
	return (double)halvings * 0.6931471805599453 +
	       2 * t * (1 + square * (1. / 3 + square * (1. / 5 + square / 7)));
}

double sampler_exponential(struct sampler *sampler)
{
	return minus_log(sampler_uniform(sampler));
}

double chance_of_hit(double x)
{
	if (x > 32)
		return 1;
	x /= 256;
	double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
	for (int doublings = 0; doublings < 8; doublings++)
		chance *= 2 - chance;
	return chance;
}

/* A young stream is sampled densely, so that a rare leaf or a short program gets an estimate. */
static uint32_t next_weight(const struct budget *budget, uint64_t count)
{
	const uint32_t wanted = config.mode == MODE_FULL ? 1
	                        : config.period          ? config.period
	                                                 : 1U << budget->level;
	uint32_t weight = 1;
	while (weight < wanted && (uint64_t)weight * 4 * RAMP_SAMPLES <= count)
		weight *= 4;
	return weight < wanted ? weight : wanted;
}

static struct ticket credit(struct record_stream *stream, uint32_t weight, uint32_t events)
{
	struct record_stratum *stratum = object_at(stream->strata);
	while (stratum && stratum->weight != weight)
		stratum = object_at(stratum->next);
	if (!stratum && (stratum = store_take(sizeof *stratum))) {
		stratum->weight = weight;
		store_push(&stream->strata, stratum, &stratum->next);
	}
	if (stratum)
		stratum->events += events;
	return (struct ticket){stratum, weight, stratum != NULL};
}

static void issue(struct record_stream *stream, uint32_t skipped)
{
	stream->left += (int32_t)skipped;
	__atomic_fetch_add(&stream->issued, (uint64_t)skipped + 1, __ATOMIC_RELAXED);
}

void sampler_count_rehearsal(struct record_stream *stream)
{
	stream->rehearsal = false;
	issue(stream, 0);
}

struct ticket sampler_take(struct sampler *sampler, struct record_stream *stream, uint32_t budget)
{
	if (config.mode < MODE_FULL) {
		issue(stream, UNTIMED_GAP);
		return (struct ticket){0};
	}
	if (stream->rehearsal) {
		sampler_count_rehearsal(stream);
		return (struct ticket){.weight = stream->weight, .timed = true};
	}
	const struct ticket ticket =
	        credit(stream, stream->weight ? stream->weight : 1, stream->gap ? stream->gap : 1);
	/* A geometric gap gives each call the same chance, whatever pattern the calls have. */
	const uint32_t weight = next_weight(&sampler->budgets[budget], stream->issued);
	const uint32_t skipped =
	        weight == 1 ? 0
	                    : (uint32_t)(sampler_exponential(sampler) / minus_log(1 - 1. / weight));
	const bool rehearsal = weight >= REHEARSED_FROM_WEIGHT && skipped;
	stream->weight = weight % (1U << 31);
	stream->rehearsal = rehearsal;
	stream->gap = skipped + 1;
	issue(stream, skipped - rehearsal);
	return ticket;
}

struct ticket sampler_take_certain(struct record_stream *stream)
{
	issue(stream, 0);
	return config.mode < MODE_FULL ? (struct ticket){0} : credit(stream, 1, 1);
}

void sampler_set_apart(struct record_stream *stream, struct ticket *ticket)
{
	if (!ticket->stratum || !ticket->stratum->events)
		return;
	ticket->stratum->events--;
	*ticket = credit(stream, 1, 1);
}

double sampler_record(const struct ticket *ticket, bool sound, uint64_t ticks, double calibration)
{
	struct record_stratum *const stratum = ticket->stratum;
	if (!stratum || !sound) {
		if (stratum)
			stratum->preempted++;
		return 0;
	}
	/* Not clamped at zero, which would bias the sum upwards. */
	const double corrected = (double)ticks - calibration;
	stratum->samples++;
	stratum->raw += ticks;
	stratum->corrected += corrected;
	stratum->squares += corrected * corrected;
	stratum->cubes += corrected * corrected * corrected;
	return corrected;
}

void sampler_spend(struct sampler *sampler, uint32_t index, uint32_t weight, uint64_t ticks,
                   uint64_t now)
{
	struct budget *const budget = &sampler->budgets[index];
	const int64_t elapsed = (int64_t)(now - budget->paid_until);
	const double passed_ns = (double)(elapsed > 0 ? elapsed : 0) * host_clock.ns_per_tick;
	budget->age_ns += passed_ns;
	const double youth = youth_ns / (youth_ns + budget->age_ns);
	const double earned =
	        passed_ns * allowances[index].share * (1 + youth_bonus * youth * youth);
	const double ceiling =
	        budget->credit_ns > full_credit_ns ? budget->credit_ns : full_credit_ns;
	/* A sample that cost far more than usual was interrupted. */
	const double measured = (double)ticks * host_clock.ns_per_tick;
	const double cost = measured < 4 * budget->usual_ns ? measured : 4 * budget->usual_ns;
	budget->usual_ns += (cost - budget->usual_ns) / 8;
	budget->paid_until = now;
	/* Samples that a higher level would not spare are bounded in other ways, and are free. */
	budget->credit_ns += earned - (weight < 1U << budget->level ? 0 : cost);
	if (budget->credit_ns < 0) {
		budget->level += budget->level < 6 ? 2 : budget->level < TOP_LEVEL;
		budget->credit_ns = full_credit_ns / 2;
	} else if (budget->level && budget->credit_ns >= full_credit_ns) {
		budget->level--;
		budget->credit_ns = full_credit_ns / 2;
	} else if (budget->credit_ns > ceiling) {
		budget->credit_ns = ceiling;
	}
}

INLINE uint64_t time_call(timed_function function, const uintptr_t *arguments, uintptr_t *result)
{
	const uintptr_t a = arguments[0], b = arguments[1], c = arguments[2], d = arguments[3];
	const uint64_t start = clock_now_fenced();
	*result = function(a, b, c, d);
	return clock_now_fenced() - start;
}

NOINLINE uint64_t sampler_time(timed_function function, const uintptr_t *arguments,
                               uintptr_t *result)
{
	/* The same recent branches before every timed call let the predictor learn from the last.
	 */
	for (int i = BRANCH_HISTORY; i; i--)
		__asm__ volatile("" : "+r"(i));
	return time_call(function, arguments, result);
}

/* Any real call ends in a chain of loads. A fence waits for it where the program would have run on,
 * so the empty probe has such a chain too: that of an allocator's thread cache, with one near miss.
 */
NOINLINE static uintptr_t nothing(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)
{
	(void)b, (void)c, (void)d;
	for (int loads = 0; loads < 7; loads++)
		a = *(const volatile uintptr_t *)a;
	return a;
}

/* A copy of its own, so that it is as cold as the real probe and not warmed by it. */
NOINLINE uint64_t sampler_empty_probe(void)
{
	static volatile timed_function opaque = nothing;
	uintptr_t words[4] = {(uintptr_t)words};
	return time_call(opaque, words, words);
}

void sampler_refresh_probe(struct record_thread *shared, const struct ticket *ticket)
{
	const double ticks = (double)sampler_empty_probe(), limit = 2 * shared->probe_ticks + 1;
	if (!ticket->stratum)
		return; /* it is rehearsed too */
	shared->probes++;
	shared->probe_ticks += ((ticks < limit ? ticks : limit) - shared->probe_ticks) / 16;
}
