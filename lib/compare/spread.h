/* The spread of a figure between runs. A spread keeps running sums and not the values themselves,
 * which is enough to give means and differences with Student's intervals. */
#pragma once

#include "profile/profile.h"

/* The chance that a 95% interval misses. */
#define ALPHA_95 0.05

struct spread {
	double runs, sum, squares;
};

void spread_add(struct spread *spread, double value);
/* The weights of all the values must have a mean of 1. */
void spread_add_weighted(struct spread *spread, double value, double weight);
/* It needs at least two runs. */
double variance_of_mean(const struct spread *spread);
/* `alpha` is the chance that the interval misses. With fewer than two runs it is infinite. */
struct estimate spread_mean(const struct spread *spread, double alpha);
/* Returns the 95% interval of a figure that cannot be negative. It is unknown for null, and with
 * fewer than two runs. */
struct estimate measured_mean(const struct spread *spread);
/* Returns after - before, by Welch's method. */
struct estimate spread_difference(const struct spread *before, const struct spread *after,
                                  double alpha);
/* Returns the t beyond which both tails together hold `alpha`. */
double student_t(double alpha, double freedom);
struct estimate estimate_around(double value, double margin);
