#include "analysis/spread.h"

#include <math.h>

void spread_add(struct spread *spread, double value)
{
	spread->runs++;
	spread->sum += value;
	spread->squares += value * value;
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
	/* A comparison asks for the same few again and again. */
	static struct {
		double alpha, t;
	} known[200];
	const size_t whole = (size_t)CLAMP(freedom + 1e-9, 1, 199);
	if (known[whole].alpha != alpha) {
		double low = 0, high = G_PI / 2;
		for (int i = 0; i < 50; i++)
			*(tails((low + high) / 2, (double)whole) < alpha ? &low : &high) =
			        (low + high) / 2;
		known[whole].alpha = alpha;
		known[whole].t = sqrt((double)whole) / tan(high);
	}
	return known[whole].t;
}

static double variance_of_mean(const struct spread *spread)
{
	return fmax(spread->squares - spread->sum * spread->sum / spread->runs, 0) /
	       (spread->runs - 1) / spread->runs;
}

static struct estimate around(double value, double reach)
{
	return (struct estimate){value, value - reach, value + reach, true, isinf(reach)};
}

struct estimate spread_mean(const struct spread *spread, double alpha)
{
	return around(spread->sum / spread->runs, spread->runs < 2
	                                                  ? INFINITY
	                                                  : student_t(alpha, spread->runs - 1) *
	                                                            sqrt(variance_of_mean(spread)));
}

struct estimate spread_difference(const struct spread *before, const struct spread *after,
                                  double alpha)
{
	const double difference = after->sum / after->runs - before->sum / before->runs;
	if (before->runs < 2 || after->runs < 2)
		return around(difference, INFINITY);
	const double a = variance_of_mean(before), b = variance_of_mean(after);
	const double freedom =
	        a + b > 0 ? (a + b) * (a + b) /
	                            (a * a / (before->runs - 1) + b * b / (after->runs - 1))
	                  : 1;
	return around(difference, student_t(alpha, freedom) * sqrt(a + b));
}
