/* The statistics: totals of stratified samples, and intervals that allow for skew.
 *
 * Figures are added up as struct uncertain, which keeps their errors, and become an estimate with
 * an interval only at the end. docs/estimators.md derives them. */
#pragma once

#include "log/lines.h"

#include <glib.h>

#define Z_95 1.96

/* A figure with its 95% interval. */
struct estimate {
	double value, low, high;
	bool known;
	bool few; /* There were too few samples to trust the interval. */
};

struct uncertain {
	double value, variance;
	double skew;       /* This is the third cumulant. */
	double systematic; /* This standard deviation does not shrink with more samples. */
	uint64_t samples;
	double doubted; /* An older log set this much aside, which may belong to the figure. */
};

/* The calls of one operation that were sampled at one weight. */
struct stratum {
	enum op op;
	struct log_sample sums;
	double calibration_ns; /* It is summed over the events. */
};

void uncertain_add(struct uncertain *sum, struct uncertain term, double factor);
/* Returns the time that one operation's strata stand for. The array may be null. */
struct uncertain strata_time(const GArray *strata, enum op op);
struct uncertain stratum_time(const GArray *strata, const struct stratum *stratum);

struct estimate estimate_of(struct uncertain sum);
struct estimate estimate_of_weighted(struct weighted sum);
struct estimate estimate_exact(double value);
/* Adds an error whose standard deviation is the share `doubt` of the figure. */
struct estimate estimate_widened(struct estimate estimate, double doubt);
/* The errors of the two are independent. It is unknown if either is. */
struct estimate estimate_sum(struct estimate a, struct estimate b);
struct estimate estimate_scaled(struct estimate estimate, double factor);
/* Gives an estimate another value, and widens its interval only as far as that needs. */
struct estimate estimate_moved(struct estimate estimate, double value);
/* Keeps an estimate and its interval within a whole. */
struct estimate estimate_within(struct estimate part, double whole);
struct estimate estimate_share(struct estimate part, double whole);

/* These loop over a GPtrArray, and over a GArray that may be null. */
#define EACH(type, item, array)                                                                    \
	for (type **item##_at = (type **)(array)->pdata, *item;                                    \
	     item##_at && item##_at < (type **)(array)->pdata + (array)->len &&                    \
	     (item = *item##_at);                                                                  \
	     item##_at++)
#define EACH_VALUE(type, item, array)                                                              \
	for (type *item = (array) ? (type *)(void *)(array)->data : NULL;                          \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)
