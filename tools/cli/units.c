#include "cli/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

struct words human(enum unit unit, double value)
{
	static const struct {
		double step, whole_below;
		const char *names[7];
	} scales[] = {
	        [UNIT_COUNT] = {1000, 99999.5, {"", "k", "M", "G", "T", "P", "E"}},
	        [UNIT_NS] = {1000, 999.5, {" ns", " µs", " ms", " s"}},
	        [UNIT_BYTES] = {1024,
	                        999.5,
	                        {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}},
	};
	struct words words;
	if (unit == UNIT_SHARE) {
		g_snprintf(words.text, sizeof words.text, "%.1f%%", 100 * value);
		return words;
	}
	size_t scale = 0;
	for (; fabs(value) >= (scale ? 999.5 : scales[unit].whole_below) && scale < 6 &&
	       scales[unit].names[scale + 1];
	     scale++)
		value /= scales[unit].step;
	const bool whole = !scale && (unit != UNIT_COUNT || fabs(value) >= 10 ||
	                              fabs(value - round(value)) < 0.005);
	g_snprintf(words.text, sizeof words.text, "%.*f%s",
	           whole || fabs(value) >= 99.95 ? 0
	           : fabs(value) >= 9.995        ? 1
	                                         : 2,
	           value, scales[unit].names[scale]);
	return words;
}

struct words human_estimate(enum unit unit, struct estimate estimate)
{
	struct words words = estimate.known ? human(unit, estimate.value) : (struct words){"-"};
	const double reach = fmax(estimate.high - estimate.value, estimate.value - estimate.low);
	const size_t length = strlen(words.text);
	if (estimate.few)
		g_strlcat(words.text, " (few samples)", sizeof words.text);
	else if (reach > estimate.value)
		g_snprintf(words.text, sizeof words.text, "< %s", human(unit, estimate.high).text);
	else if (reach > estimate.value / 200)
		g_snprintf(words.text + length, sizeof words.text - length, " ±%.0f%%",
		           100 * reach / estimate.value);
	return words;
}

struct words human_share(double part, double whole)
{
	return whole > 0 ? human(UNIT_SHARE, part / whole) : (struct words){""};
}
