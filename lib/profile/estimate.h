/* Turns a profile's raw sums into figures with intervals. It shares each thread's time out among
 * nodes, sampled leaves, the allocator and wallprof itself. */
#pragma once

#include "profile/profile.h"

/* Fills in the derived members of the profile, and adds the warnings that follow from
 * them. Call it once. */
void profile_estimate(struct profile *profile);

extern const struct quantile {
	const char *key;
	double fraction;
} quantiles[3];

/* Returns the duration below which the given fraction of a name's runs lie. */
double histogram_quantile(const struct name *name, double fraction);
