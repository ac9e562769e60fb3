#include "cli/units.h"

#include <math.h>

/* Each limit is where rounding would add a digit. */
static const double four_digits = 999.5, three_digits = 99.95, two_digits = 9.995;
static const double six_digits = 99999.5, negligible = 0.005;

struct short_text human(enum unit unit, double value)
{
	static const char *const suffixes[][8] = {
	        [UNIT_COUNT] = {"", "k", "M", "G", "T", "P", "E"},
	        [UNIT_NS] = {" ns", " µs", " ms", " s"},
	        [UNIT_BYTES] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"},
	};
	struct short_text out;
	if (unit == UNIT_SHARE) {
		const double percent = 100 * value;
		g_snprintf(out.text, sizeof out.text, "%.*f%%",
		           fabs(percent) < three_digits ? 1 : 0, percent);
		return out;
	}
	const bool in_full = unit == UNIT_COUNT && fabs(value) < six_digits;
	size_t scale = 0;
	for (; !in_full && fabs(value) >= four_digits && suffixes[unit][scale + 1]; scale++)
		value /= unit == UNIT_BYTES ? 1024 : 1000;
	/* Without a prefix, only a small count, such as a mean, shows a fraction. */
	const bool fractional =
	        unit == UNIT_COUNT && fabs(value) < 10 && fabs(value - round(value)) >= negligible;
	int decimals = 0;
	if ((scale || fractional) && fabs(value) < three_digits)
		decimals = fabs(value) < two_digits ? 2 : 1;
	g_snprintf(out.text, sizeof out.text, "%.*f%s", decimals, value, suffixes[unit][scale]);
	return out;
}

struct short_text human_estimate(enum unit unit, struct estimate estimate)
{
	const struct short_text figure =
	        estimate.known ? human(unit, estimate.value) : (struct short_text){"-"};
	const double margin = fmax(estimate.high - estimate.value, estimate.value - estimate.low);
	struct short_text out = figure;
	if (estimate.few)
		g_strlcat(out.text, " (few samples)", sizeof out.text);
	else if (margin > fabs(estimate.value) && estimate.low > estimate.value / 2)
		g_snprintf(out.text, sizeof out.text, "%s (up to %s)", figure.text,
		           human(unit, estimate.high).text);
	else if (margin > fabs(estimate.value))
		g_snprintf(out.text, sizeof out.text, "< %s", human(unit, estimate.high).text);
	else if (margin > fabs(estimate.value) / HALF_PERCENTS)
		g_snprintf(out.text, sizeof out.text, "%s ±%.0f%%", figure.text,
		           100 * margin / fabs(estimate.value));
	return out;
}

struct short_text time_of_day(uint64_t ns)
{
	struct short_text result = {0};
	g_autoptr(GDateTime) second = g_date_time_new_from_unix_local((gint64)(ns / 1000000000));
	g_autoptr(GDateTime) moment = g_date_time_add(second, (GTimeSpan)(ns % 1000000000 / 1000));
	g_autofree char *text = g_date_time_format(moment, "%Y-%m-%dT%H:%M:%S.%f%:z");
	g_strlcpy(result.text, ns ? text : "", sizeof result.text);
	return result;
}
