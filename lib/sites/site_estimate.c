#include "sites/site_estimate.h"

#include "profile/headline.h"
#include "profile/memory.h"

#include <math.h>

static struct estimate time_estimate(const struct profile *profile, struct weighted sum)
{
	const struct allocator_time *calls = &profile->allocator;
	const struct estimate whole = calls->best;
	/* The calibration's doubt is shared out in proportion. */
	const double doubt = whole.value > 0 ? fmin(calls->systematic / whole.value, 0.5) : 0;
	struct estimate time = estimate_widened(estimate_of_weighted(sum), doubt);
	/* By the rule of three, this much may have had no stack taken. */
	const double unseen_ns = calls->method == METHOD_OBSERVER ? 3 * profile_tick_ns(profile)
	                                                          : fmax(whole.value / 100, 8e3);
	time.high = fmax(time.high, fmin(time.value + unseen_ns, whole.high));
	time.known = whole.known;
	return estimate_within(time, fmax(whole.high, time.value));
}

static struct estimate cost_estimate(const struct profile *profile, const struct weighted *measures)
{
	const struct estimate time = time_estimate(profile, measures[SITE_TIME]);
	const struct estimate touch = first_touch_estimate(profile, measures[SITE_FIRST_TOUCH]);
	return touch.known ? estimate_sum(time, touch) : time;
}

/* No site pins more than the allocator holds, which is known for one process only. */
static struct estimate pinned_estimate(const struct profile *profile, struct weighted bytes)
{
	const struct rss_parts parts = rss_parts_of(profile, &profile->largest->memory.end);
	struct estimate pinned = estimate_of_weighted(bytes);
	pinned.high = fmax(pinned.high, unsampled_bytes(profile));
	pinned.known = profile->heap.has_pinned > 0;
	if (parts.known && profile->processes->len == 1) {
		pinned.value = fmin(pinned.value, parts.held.value);
		pinned.low = fmin(pinned.low, parts.held.low);
		pinned.high = fmin(pinned.high, parts.held.high);
	}
	return pinned;
}

/* A process that was killed may have filled its blocks since they were last checked. */
static struct estimate resident_estimate(const struct profile *profile,
                                         const struct weighted *measures)
{
	struct estimate resident = estimate_of_weighted(measures[SITE_RESIDENT]);
	if (profile->touch.unchecked_ns)
		resident.high = fmax(resident.high, measures[SITE_LIVE].sum);
	if (resident.high == 0 && measures[SITE_BYTES].variance > 0)
		resident.high = unsampled_bytes(profile);
	resident.known = profile->heap.has_resident;
	return resident;
}

struct estimate site_estimate(const struct profile *profile, const struct weighted *measures,
                              enum site_measure measure)
{
	if (measure == SITE_TIME)
		return time_estimate(profile, measures[measure]);
	if (measure == SITE_FIRST_TOUCH)
		return first_touch_estimate(profile, measures[measure]);
	if (measure == SITE_PINNED)
		return pinned_estimate(profile, measures[measure]);
	if (measure == SITE_COST)
		return cost_estimate(profile, measures);
	if (measure == SITE_RESIDENT)
		return resident_estimate(profile, measures);
	struct estimate estimate = measure == SITE_GROWTH || measure == SITE_RESIDENT_GROWTH
	                                   ? growth_estimate(profile, measures[measure])
	                                   : estimate_of_weighted(measures[measure]);
	/* What no sample hit is not known to be nothing, unless every call here was sampled. */
	const bool all_were_sampled =
	        measures[SITE_BYTES].sum > 0 && measures[SITE_BYTES].variance <= 0;
	if (estimate.value != 0 || estimate.high > 0 || all_were_sampled)
		return estimate;
	const double unseen = 3 * (double)profile->heap.period_bytes;
	if (measure == SITE_ALLOCATIONS || measure == SITE_SHORT_LIVED)
		estimate.high = fmin(unseen, (double)profile->allocations);
	else if (measure == SITE_BYTES)
		estimate.high = fmin(unseen, (double)profile->bytes);
	else
		estimate.high = unsampled_bytes(profile);
	return estimate;
}
