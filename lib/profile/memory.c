#include "profile/memory.h"

#include <math.h>

/* This is the rule of three. Only small blocks escape sampling, and those are resident. */
double unsampled_bytes(const struct profile *profile)
{
	const double bytes = fmin(3 * (double)profile->heap.period_bytes, (double)profile->bytes);
	return fmin(bytes, profile->rss_ceiling_bytes);
}

struct estimate heap_estimate(const struct profile *profile, struct weighted bytes)
{
	struct estimate estimate = estimate_of_weighted(bytes);
	const double ceiling =
	        fmin(estimate.value + profile->rss_ceiling_bytes, (double)profile->bytes);
	estimate.high = fmax(estimate.high, estimate.value + unsampled_bytes(profile));
	estimate.high = fmax(fmin(estimate.high, ceiling), estimate.value);
	estimate.known = profile->has_heap;
	return estimate;
}

struct estimate growth_estimate(const struct profile *profile, struct weighted growth)
{
	const double margin = Z_95 * sqrt(fmax(growth.variance, 0));
	return (struct estimate){.value = growth.sum,
	                         .low = growth.sum - margin,
	                         .high = growth.sum + margin,
	                         .known = profile->heap.has_growth > 0};
}

struct rss_parts rss_parts_of(const struct profile *profile, const struct log_split *split)
{
	struct rss_parts parts = {.known = split->rss_bytes > 0, .rss = (double)split->rss_bytes};
	parts.file = fmin((double)split->file_bytes, parts.rss);
	const double allocator = fmin((double)split->allocator_bytes, parts.rss - parts.file);
	parts.mapped = fmin((double)split->mapped_bytes, parts.rss - parts.file - allocator);
	parts.other = parts.rss - parts.file - allocator - parts.mapped;

	/* A child of fork may have freed what it inherited, and wallprof would not know. */
	const double inherited = (double)profile->memory.inherited_bytes;
	const struct estimate own = estimate_of_weighted(split->live);
	const double most = fmax(own.high, own.value + unsampled_bytes(profile)) + inherited;
	parts.live = (struct estimate){.value = fmin(round(own.value) + inherited, allocator),
	                               .low = fmin(own.low, allocator),
	                               .high = fmin(most, allocator),
	                               .known = parts.known};
	parts.held = (struct estimate){.value = allocator - parts.live.value,
	                               .low = allocator - parts.live.high,
	                               .high = allocator - parts.live.low,
	                               .known = parts.known};
	return parts;
}
