/* Estimates the heap, and the parts of RSS. docs/memory.md gives the method. */
#pragma once

#include "profile/profile.h"

/* The five parts sum to the RSS. */
struct rss_parts {
	bool known;
	double rss, mapped, file, other;
	struct estimate live, held;
};

/* `split` is one of the two in the profile's `memory`. */
struct rss_parts rss_parts_of(const struct profile *profile, const struct log_split *split);
/* It is unknown without stacks. Where they were sampled, a sum of nothing still has an upper end.
 */
struct estimate heap_estimate(const struct profile *profile, struct weighted bytes);
/* Returns the most live bytes that can have escaped every sample. */
double unsampled_bytes(const struct profile *profile);
/* Growth may be negative. */
struct estimate growth_estimate(const struct profile *profile, struct weighted growth);
