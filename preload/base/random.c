#include "base/random.h"

#include <string.h>

/* The generator is SplitMix64. */
double random_uniform(uint64_t *state)
{
	*state += UINT64_C(0x9e3779b97f4a7c15);
	uint64_t x = *state;
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return (double)(int64_t)(((x ^ x >> 31) >> 11) + 1) * 0x1p-53;
}

/* For x in (0, 1] this is right to about seven digits. x is doubled until it is near 1, where the
 * series for the inverse hyperbolic tangent converges fast. */
static double minus_log(double x)
{
	const uint64_t bits_of_root_two = UINT64_C(0x3ff6a09e667f3bcd);
	const double log_two = 0.6931471805599453;
	uint64_t bits;
	memcpy(&bits, &x, sizeof bits);
	const int64_t doublings = (int64_t)(bits_of_root_two - bits) >> 52;
	bits += (uint64_t)doublings << 52;
	memcpy(&x, &bits, sizeof x);
	const double t = (1 - x) / (1 + x), square = t * t;
	return (double)doublings * log_two +
	       2 * t * (1 + square * (1. / 3 + square * (1. / 5 + square / 7)));
}

double random_exponential(uint64_t *state)
{
	return minus_log(random_uniform(state));
}

uint32_t random_geometric(uint64_t *state, uint32_t mean)
{
	return mean == 1 ? 0 : (uint32_t)(random_exponential(state) / minus_log(1 - 1. / mean));
}

/* A short series gives the chance for 1/256 of the span, which is then doubled eight times. */
double chance_of_hit(double x)
{
	if (x > 32)
		return 1;
	x /= 256;
	double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
	for (int doublings = 0; doublings < 8; doublings++)
		chance *= 2 - chance;
	return chance;
}
