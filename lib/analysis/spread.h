/* The spread between runs: means and differences with Student's intervals. */
#pragma once

#include "profile/profile.h"

/* A running sum of one figure over runs. */
struct spread {
	double runs, sum, squares;
};

void spread_add(struct spread *spread, double value);
/* `alpha` is the chance that an interval misses. With fewer than two runs it is infinite. */
struct estimate spread_mean(const struct spread *spread, double alpha);
/* after - before, by Welch's method. */
struct estimate spread_difference(const struct spread *before, const struct spread *after,
                                  double alpha);
/* The t beyond which both tails together hold `alpha`. */
double student_t(double alpha, double freedom);
