/* Arithmetic that is defined for every input, since sums may be damaged or read in mid-change. */
#pragma once

#include <stdint.h>

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Returns how far a value rose, or 0 if it fell. */
static inline uint64_t rise_between(uint64_t from, uint64_t to)
{
	return (int64_t)(to - from) > 0 ? to - from : 0;
}

static inline uint64_t round_unsigned(double value)
{
	if (value >= 0x1p64)
		return UINT64_MAX;
	return value > 0 ? (uint64_t)(value + 0.5) : 0;
}

static inline int64_t round_signed(double value)
{
	const uint64_t magnitude = round_unsigned(__builtin_fabs(value));
	const int64_t bounded = (int64_t)LESSER(magnitude, (uint64_t)INT64_MAX);
	return value < 0 ? -bounded : bounded;
}
