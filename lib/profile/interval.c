#include "profile/interval.h"

#include "log/schema.h"

#include <math.h>

enum { FEW_SAMPLES = 10, SMALLEST_POOL = 4 };

/* Fences keep a timed call from overlapping its neighbours, so its time is in doubt by this share
 * of the probe's own reading. */
static const double calibration_doubt = 0.12;
/* A timed call runs in colder caches than those that it stands for, by this share of its time. */
static const double disturbance_doubt = 0.02;

void uncertain_add(struct uncertain *sum, struct uncertain term, double factor)
{
	sum->value += factor * term.value;
	sum->variance += factor * factor * term.variance;
	sum->skew += factor * factor * factor * term.skew;
	sum->systematic += fabs(factor) * term.systematic;
	sum->samples += term.samples;
	sum->doubted += factor * term.doubted;
}

struct estimate estimate_exact(double value)
{
	return (struct estimate){.value = value, .low = value, .high = value, .known = true};
}

struct estimate estimate_widened(struct estimate estimate, double doubt)
{
	const double margin = Z_95 * doubt * estimate.value;
	estimate.low = fmax(estimate.value - hypot(estimate.value - estimate.low, margin), 0);
	estimate.high = estimate.value + hypot(estimate.high - estimate.value, margin);
	return estimate;
}

struct estimate estimate_sum(struct estimate a, struct estimate b)
{
	const double value = a.value + b.value;
	return (struct estimate){.value = value,
	                         .low = value - hypot(a.value - a.low, b.value - b.low),
	                         .high = value + hypot(a.high - a.value, b.high - b.value),
	                         .known = a.known && b.known,
	                         .few = a.value > b.value ? a.few : b.few};
}

struct estimate estimate_scaled(struct estimate estimate, double factor)
{
	estimate.value *= factor;
	estimate.low *= factor;
	estimate.high *= factor;
	return estimate;
}

struct estimate estimate_moved(struct estimate estimate, double value)
{
	estimate.value = value;
	estimate.low = fmin(estimate.low, value);
	estimate.high = fmax(estimate.high, value);
	return estimate;
}

struct estimate estimate_within(struct estimate part, double whole)
{
	part.value = fmin(part.value, whole);
	part.low = fmin(part.low, whole);
	part.high = fmin(part.high, whole);
	return part;
}

struct estimate estimate_share(struct estimate part, double whole)
{
	part = estimate_within(part, whole);
	part.value /= whole;
	part.low /= whole;
	part.high /= whole;
	return whole > 0 ? part : (struct estimate){0};
}

/* This is Wilson and Hilferty's approximation. */
static double gamma_quantile(double shape, double deviations)
{
	return shape * pow(fmax(1 - 1 / (9 * shape) + deviations / (3 * sqrt(shape)), 0), 3);
}

/* Where a few large terms make the sum, a low estimate comes with a low variance. So the sum is
 * treated as a Poisson count of equal lumps that has the same variance and skew. */
struct estimate estimate_of(struct uncertain sum)
{
	const double variance = fmax(sum.variance, 0), deviation = sqrt(variance);
	const double lump = variance > 0 ? fmin(fabs(sum.skew) / variance, 2 * deviation) : 0;
	double short_side = Z_95 * deviation, long_side = short_side;
	if (lump > deviation / 1000) {
		const double count = variance / (lump * lump);
		short_side = lump * (count - gamma_quantile(count, -Z_95));
		long_side = lump * (gamma_quantile(count + 1, Z_95) - count);
	}
	const double below = hypot(sum.skew < 0 ? long_side : short_side, Z_95 * sum.systematic);
	const double above = hypot(sum.skew < 0 ? short_side : long_side, Z_95 * sum.systematic);
	const double value = fmax(sum.value, 0);
	return (struct estimate){.value = value,
	                         .low = CLAMP(sum.value - below + fmin(sum.doubted, 0), 0, value),
	                         .high = fmax(sum.value + above + fmax(sum.doubted, 0), value),
	                         .known = true,
	                         .few = sum.samples < FEW_SAMPLES && deviation > value / 20};
}

/* The terms are taken to be alike, so each is worth the variance over the sum. */
struct estimate estimate_of_weighted(struct weighted sum)
{
	const double lump = sum.sum > 0 ? fmax(sum.variance, 0) / sum.sum : 0;
	const double terms = lump > 0 ? fmin(sum.sum / lump, 1e9) : 0;
	return estimate_of((struct uncertain){.value = sum.sum,
	                                      .variance = sum.variance,
	                                      .skew = sum.variance * lump,
	                                      .samples = (uint64_t)terms});
}

struct moments {
	double count, mean, variance, third;
};

static struct moments moments_of(const struct log_sample *sums)
{
	const double n = (double)sums->samples;
	if (n == 0)
		return (struct moments){0};
	const double mean = sums->corrected_ns / n, square = sums->squares_ns2 / n;
	const double third = sums->cubes_ns3 / n - 3 * mean * square + 2 * mean * mean * mean;
	return (struct moments){.count = n,
	                        .mean = mean,
	                        .variance = n > 1 ? fmax(square - mean * mean, 0) * n / (n - 1) : 0,
	                        .third = sums->cubes_ns3 != 0 ? third : 0};
}

/* Pools the strata that are most like one. Weight 1 holds first calls and likely stalls, so it is
 * unlike the other weights. */
static struct moments pooled_with(const GArray *strata, const struct stratum *like)
{
	struct log_sample alike = {0}, others = {0};
	EACH_VALUE (const struct stratum, other, strata) {
		const bool same_sort = (other->sums.weight == 1) == (like->sums.weight == 1);
		if (other->op == like->op)
			log_add(LOG_SAMPLE, same_sort ? &alike : &others, &other->sums);
	}
	return moments_of(alike.samples >= MIN(SMALLEST_POOL, others.samples) ? &alike : &others);
}

struct uncertain stratum_time(const GArray *strata, const struct stratum *stratum)
{
	const double events = (double)stratum->sums.events;
	const struct moments own = moments_of(&stratum->sums);
	struct uncertain time = {.value = events * own.mean,
	                         .systematic = stratum->calibration_ns * calibration_doubt,
	                         .samples = stratum->sums.samples,
	                         .doubted = (double)stratum->sums.doubted_ns};
	if (stratum->sums.samples >= stratum->sums.events)
		return time;
	if (stratum->calibration_ns > 0)
		time.systematic += fabs(time.value) * disturbance_doubt;

	/* A small stratum may have missed the tail that its neighbours show, so it borrows theirs.
	 */
	const struct moments pool = pooled_with(strata, stratum);
	const double spread = pool.count >= SMALLEST_POOL
	                              ? pool.variance * (1 + 5 / pool.count)
	                              : fmax(pool.variance, pool.mean * pool.mean);
	if (own.count == 0) {
		/* The borrowed mean has its own error, and may be off by a quarter for these calls.
		 */
		const double doubt = spread / fmax(pool.count, 1) + pool.mean * pool.mean / 16;
		time.value = events * pool.mean;
		time.variance = spread * events + doubt * events * events;
		return time;
	}
	const bool borrows = own.count < SMALLEST_POOL;
	const double n = own.count, unseen = events - n;
	time.variance = (borrows ? spread : own.variance) * events * unseen / n;
	time.skew = (borrows ? pool.third : own.third) * events * unseen * unseen / (n * n);
	return time;
}

struct uncertain strata_time(const GArray *strata, enum op op)
{
	struct uncertain sum = {0};
	EACH_VALUE (const struct stratum, stratum, strata)
		if (stratum->op == op)
			uncertain_add(&sum, stratum_time(strata, stratum), 1);
	return sum;
}
