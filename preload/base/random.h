/* Random numbers for sampling. The state is one word, and any value seeds it.
 *
 * The logarithm and the exponential are worked out here, because loading libm would cost every
 * process more than they do. */
#pragma once

#include <stdint.h>

/* The result is in (0, 1]. */
double random_uniform(uint64_t *state);
/* The mean is 1. */
double random_exponential(uint64_t *state);
/* Counts the failures before a success, where one trial in `mean` succeeds. */
uint32_t random_geometric(uint64_t *state, uint32_t mean);
/* Returns 1 - exp(-x), the chance that a span of x mean gaps holds a sample. */
double chance_of_hit(double x);
