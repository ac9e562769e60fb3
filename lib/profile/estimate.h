/* From raw sums to figures with intervals. docs/estimators.md derives them. */
#pragma once

#include "profile/profile.h"

/* Fills in the derived members, and adds the warnings that follow from them. Call it once. */
void profile_estimate(struct profile *profile);

/* A sum of independent errors and of systematic ones, which do not average out. */
struct uncertain {
	double value, variance;
	double skew;       /* the third cumulant */
	double systematic; /* a standard deviation */
	uint64_t samples;
};

void uncertain_add(struct uncertain *sum, const struct uncertain *term, double sign);
struct estimate estimate_of(const struct uncertain *sum);
/* The time that the strata of one operation stand for. */
struct uncertain strata_time(const GArray *strata, enum op op);
struct estimate estimate_of_weighted(struct weighted sum);
struct estimate estimate_exact(double value);
struct estimate estimate_scaled(struct estimate estimate, double factor);

/* Unknown without stacks. Where they were sampled, a sum of nothing still has an upper bound. */
struct estimate heap_estimate(const struct profile *profile, struct weighted bytes);
struct estimate site_estimate(const struct profile *profile, const struct weighted *measures,
                              enum site_measure measure);

extern const struct quantile {
	const char *key;
	double fraction;
} quantiles[3];

/* The duration below which the given fraction of a name's runs lie. */
double histogram_quantile(const struct name *name, double fraction);

/* Between estimate.c and warnings.c. */
#define CROWDED_SHARE 0.2
/* Of the time that threads could have run, the part that they waited for a CPU. */
double waiting_share(const struct watching *watching);
void profile_add_warnings(struct profile *profile);
