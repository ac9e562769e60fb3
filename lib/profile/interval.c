/* The statistics: stratified totals, and intervals that allow for skew. */
#include "profile/estimate.h"

#include <math.h>

static const double z = 1.96;
enum { FEW_SAMPLES = 10, POOLED_SAMPLES = 20 };

/* How far a call's time is in doubt, as a share of the probe's own reading: fencing keeps the call
 * from overlapping its neighbours, as it otherwise would. */
static const double calibration_doubt = 0.12;
/* And as a share of itself, where it stands for others: a timed call runs in a colder cache. */
static const double disturbance_doubt = 0.02;

void uncertain_add(struct uncertain *sum, const struct uncertain *term, double sign)
{
	sum->value += sign * term->value;
	sum->variance += sign * sign * term->variance;
	sum->skew += sign * sign * sign * term->skew;
	sum->systematic += fabs(sign) * term->systematic;
	sum->samples += term->samples;
}

struct estimate estimate_exact(double value)
{
	return (struct estimate){value, value, value, true, false};
}

struct estimate estimate_scaled(struct estimate estimate, double factor)
{
	estimate.value *= factor;
	estimate.low *= factor;
	estimate.high *= factor;
	return estimate;
}

/* A quantile of the gamma distribution, by Wilson and Hilferty's approximation. */
static double gamma_quantile(double shape, double deviations)
{
	return shape * pow(fmax(1 - 1 / (9 * shape) + deviations / (3 * sqrt(shape)), 0), 3);
}

/* Where a few large terms make the sum, a low estimate comes with a low variance. So the sum is
 * treated as a Poisson count of equal lumps, which has the same variance and skew. */
struct estimate estimate_of(const struct uncertain *sum)
{
	const double variance = fmax(sum->variance, 0), deviation = sqrt(variance);
	const double lump = variance > 0 ? fmin(fabs(sum->skew) / variance, 2 * deviation) : 0;
	double near = z * deviation, far = near;
	if (lump > deviation / 1000) {
		const double count = variance / (lump * lump);
		near = lump * (count - gamma_quantile(count, -z));
		far = lump * (gamma_quantile(count + 1, z) - count);
	}
	const double below = hypot(sum->skew < 0 ? far : near, z * sum->systematic);
	const double above = hypot(sum->skew < 0 ? near : far, z * sum->systematic);
	const double value = fmax(sum->value, 0);
	return (struct estimate){
	        value, CLAMP(sum->value - below, 0, value), fmax(sum->value + above, value), true,
	        variance > 0 && sum->samples < FEW_SAMPLES && deviation > value / 20};
}

struct estimate estimate_of_weighted(struct weighted sum)
{
	/* The terms are taken to be alike, each worth variance / sum. */
	const double lump = sum.sum > 0 ? fmax(sum.variance, 0) / sum.sum : 0;
	const double terms = lump > 0 ? fmin(sum.sum / lump, 1e9) : 0;
	return estimate_of(&(struct uncertain){sum.sum, sum.variance, sum.variance * lump, 0,
	                                       (uint64_t)terms});
}

struct estimate heap_estimate(const struct profile *profile, struct weighted bytes)
{
	struct estimate estimate = estimate_of_weighted(bytes);
	estimate.known = profile->has_heap;
	/* The rule of three, for the small blocks that no sample may have hit. */
	estimate.high =
	        fmax(estimate.high, fmin(estimate.value + 3 * (double)profile->longest_period,
	                                 (double)profile->bytes));
	return estimate;
}

struct estimate site_estimate(const struct profile *profile, const struct weighted *measures,
                              enum site_measure measure)
{
	struct estimate estimate = estimate_of_weighted(measures[measure]);
	const bool all_calls_are_certain =
	        measures[SITE_BYTES].sum > 0 && measures[SITE_BYTES].variance <= 0;
	const double unseen_bytes = all_calls_are_certain ? 0 : 3 * (double)profile->longest_period;
	const bool in_bytes = measure != SITE_ALLOCATIONS && measure != SITE_SHORT_LIVED;
	/* What no sample hit is not known to be nothing. */
	if (measure != SITE_TIME && estimate.high <= 0)
		estimate.high = fmin(unseen_bytes,
		                     (double)(in_bytes ? profile->bytes : profile->allocations));
	if (measure != SITE_TIME)
		return estimate;
	/* The calibration's doubt is shared out in proportion. */
	const struct estimate whole = profile->allocator.sampled;
	const double doubt =
	        whole.value > 0
	                ? z * fmin(profile->allocator.sampled_systematic / whole.value, 0.5) *
	                          estimate.value
	                : 0;
	estimate.low = fmax(estimate.value - hypot(estimate.value - estimate.low, doubt), 0);
	estimate.high = estimate.value + hypot(estimate.high - estimate.value, doubt);
	/* Stacks are taken about once in this much time, so less than that may have gone unseen. */
	estimate.high =
	        fmax(estimate.high,
	             fmin(estimate.value + CLAMP(whole.value / 200, 8e3, 256e3), whole.high));
	estimate.known = whole.known;
	return estimate;
}

struct moments {
	double count, mean, variance, third;
};

static struct moments moments_of(const struct stratum *stratum)
{
	const double n = (double)stratum->samples;
	if (n == 0)
		return (struct moments){0};
	const double mean = stratum->corrected_ns / n, square = stratum->squares_ns2 / n;
	const double third = stratum->cubes_ns3 != 0 ? stratum->cubes_ns3 / n - 3 * mean * square +
	                                                       2 * mean * mean * mean
	                                             : 0;
	return (struct moments){n, mean, n > 1 ? fmax(square - mean * mean, 0) * n / (n - 1) : 0,
	                        third};
}

/* The same calls at other weights. Weight 1 holds first calls and likely stalls, so it serves last.
 */
static struct moments pooled_with(const GArray *strata, const struct stratum *like)
{
	struct stratum pools[3] = {{0}};
	EACH_VALUE (const struct stratum, other, strata) {
		if (other->op != like->op)
			continue;
		struct stratum *pool =
		        &pools[other->class != like->class ? 2
		                                           : (other->weight == 1) !=
		                                                     (like->weight == 1)];
		pool->samples = add_saturating(pool->samples, other->samples);
		pool->corrected_ns += other->corrected_ns;
		pool->squares_ns2 += other->squares_ns2;
		pool->cubes_ns3 += other->cubes_ns3;
	}
	return moments_of(&pools[pools[0].samples >= 4 || pools[0].samples > pools[1].samples ? 0
	                         : pools[1].samples                                           ? 1
	                                                                                      : 2]);
}

static struct uncertain stratum_time(const GArray *strata, const struct stratum *stratum)
{
	const double events = (double)stratum->events;
	const struct moments own = moments_of(stratum);
	struct uncertain time = {events * own.mean, 0, 0,
	                         stratum->calibration_ns * calibration_doubt, stratum->samples};
	if (stratum->samples >= stratum->events)
		return time;

	/* A small stratum may have missed the tail that its neighbours show, so it borrows their
	 * spread. */
	const struct moments pool = pooled_with(strata, stratum);
	const double trust = own.count / (own.count + POOLED_SAMPLES), n = fmax(own.count, 1);
	const double spread = pool.count >= 4 ? pool.variance * (1 + 5 / pool.count)
	                                      : fmax(pool.variance, pool.mean * pool.mean);
	const double unseen = events - own.count;
	time.systematic += stratum->calibration_ns > 0 ? fabs(time.value) * disturbance_doubt : 0;
	if (own.count == 0)
		time.value = events * pool.mean;
	time.variance = (trust * own.variance + (1 - trust) * spread) * events * unseen / n;
	time.skew =
	        (trust * own.third + (1 - trust) * pool.third) * events * unseen * unseen / (n * n);
	if (own.count == 0) {
		/* Its calls are few, and the borrowed mean is known better than any one of them. */
		time.variance = spread * events +
		                (spread / fmax(pool.count, 1) + pool.mean * pool.mean / 16) *
		                        events * events;
		time.skew = 0;
	}
	return time;
}

struct uncertain strata_time(const GArray *strata, enum op op)
{
	struct uncertain sum = {0};
	EACH_VALUE (const struct stratum, stratum, strata) {
		if (stratum->op == op) {
			const struct uncertain time = stratum_time(strata, stratum);
			uncertain_add(&sum, &time, 1);
		}
	}
	return sum;
}

const struct quantile quantiles[] = {{"p50_ns", 0.5}, {"p90_ns", 0.9}, {"p99_ns", 0.99}};

double histogram_quantile(const struct name *name, double fraction)
{
	double total = 0, below = 0;
	EACH_VALUE (const uint64_t, count, name->histogram)
		total += (double)*count;
	for (uint32_t bucket = 0; total > 0 && bucket < name->histogram->len; bucket++) {
		below += (double)g_array_index(name->histogram, uint64_t, bucket);
		if (below >= fraction * total)
			return fmin((double)histogram_floor(bucket) *
			                    (1 + 0.5 / (OCTAVE_BUCKETS + bucket % OCTAVE_BUCKETS)),
			            (double)name->longest_ns);
	}
	return 0;
}
