#include "analysis/site_estimate.h"

#include <math.h>

static struct estimate time_estimate(const struct profile *profile, struct weighted sum)
{
	const struct estimate whole = profile->allocator.sampled;
	struct estimate time = estimate_of_weighted(sum);
	/* The calibration's doubt is shared out in proportion. */
	const double doubtful_share =
	        whole.value > 0 ? fmin(profile->allocator.sampled_systematic / whole.value, 0.5)
	                        : 0;
	const double doubt = Z_95 * doubtful_share * time.value;
	time.low = fmax(time.value - hypot(time.value - time.low, doubt), 0);
	time.high = time.value + hypot(time.high - time.value, doubt);
	/* A stack is taken about once in this much time, so less than that may have gone unseen. */
	const double unseen_ns = CLAMP(whole.value / 200, 8e3, 256e3);
	time.high = fmax(time.high, fmin(time.value + unseen_ns, whole.high));
	time.known = whole.known;
	return time;
}

struct estimate site_estimate(const struct profile *profile, const struct weighted *measures,
                              enum site_measure measure)
{
	if (measure == SITE_TIME)
		return time_estimate(profile, measures[measure]);
	struct estimate estimate = estimate_of_weighted(measures[measure]);
	/* What no sample hit is not known to be nothing, unless every call here was sampled. */
	const bool all_were_sampled =
	        measures[SITE_BYTES].sum > 0 && measures[SITE_BYTES].variance <= 0;
	const bool in_bytes = measure != SITE_ALLOCATIONS && measure != SITE_SHORT_LIVED;
	if (estimate.high <= 0 && !all_were_sampled)
		estimate.high = fmin(3 * (double)profile->heap.period_bytes,
		                     (double)(in_bytes ? profile->bytes : profile->allocations));
	return estimate;
}
