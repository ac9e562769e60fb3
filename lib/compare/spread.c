#include "compare/spread.h"

#include <math.h>

void spread_add_weighted(struct spread *spread, double value, double weight)
{
	spread->runs++;
	spread->sum += weight * value;
	spread->squares += weight * value * value;
}

void spread_add(struct spread *spread, double value)
{
	spread_add_weighted(spread, value, 1);
}

/* With t = sqrt(freedom) / tan(angle), the tails are the integral of sin^(freedom - 1) up to that
 * angle. */
static double tails(double angle, double freedom)
{
	enum { STEPS = 200 };
	double sum = 0;
	for (int i = 0; i < STEPS; i++)
		sum += pow(sin(angle * (i + 0.5) / STEPS), freedom - 1);
	return sum * angle / STEPS * 2 / sqrt(G_PI) *
	       exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2));
}

double student_t(double alpha, double freedom)
{
	enum { MOST_FREEDOM = 199, BISECTIONS = 50 };
	/* A comparison asks for the same few values again and again. */
	static double cached_alpha[MOST_FREEDOM + 1], cached_t[MOST_FREEDOM + 1];
	const double rounding_error = 1e-9;
	const size_t whole = (size_t)CLAMP(freedom + rounding_error, 1, MOST_FREEDOM);
	if (cached_alpha[whole] == alpha)
		return cached_t[whole];
	double low = 0, high = G_PI / 2;
	for (int i = 0; i < BISECTIONS; i++) {
		const double middle = (low + high) / 2;
		if (tails(middle, (double)whole) < alpha)
			low = middle;
		else
			high = middle;
	}
	cached_alpha[whole] = alpha;
	cached_t[whole] = sqrt((double)whole) / tan(high);
	return cached_t[whole];
}

double variance_of_mean(const struct spread *spread)
{
	return fmax(spread->squares - spread->sum * spread->sum / spread->runs, 0) /
	       (spread->runs - 1) / spread->runs;
}

struct estimate estimate_around(double value, double margin)
{
	return (struct estimate){.value = value,
	                         .low = value - margin,
	                         .high = value + margin,
	                         .known = true,
	                         .few = isinf(margin)};
}

struct estimate spread_mean(const struct spread *spread, double alpha)
{
	double margin = INFINITY;
	if (spread->runs >= 2)
		margin = student_t(alpha, spread->runs - 1) * sqrt(variance_of_mean(spread));
	return estimate_around(spread->sum / spread->runs, margin);
}

struct estimate measured_mean(const struct spread *spread)
{
	if (!spread || spread->runs < 2)
		return (struct estimate){.known = false};
	struct estimate mean = spread_mean(spread, ALPHA_95);
	mean.low = fmax(mean.low, 0);
	return mean;
}

struct estimate spread_difference(const struct spread *before, const struct spread *after,
                                  double alpha)
{
	const double difference = after->sum / after->runs - before->sum / before->runs;
	if (before->runs < 2 || after->runs < 2)
		return estimate_around(difference, INFINITY);
	const double a = variance_of_mean(before), b = variance_of_mean(after);
	const double divisor = a * a / (before->runs - 1) + b * b / (after->runs - 1);
	const double freedom = a + b > 0 ? (a + b) * (a + b) / divisor : 1;
	return estimate_around(difference, student_t(alpha, freedom) * sqrt(a + b));
}
