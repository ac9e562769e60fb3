/* Figures for people: three significant digits and a unit. The text is returned by value, so it
 * needs no freeing, and lasts until the end of the statement. */
#pragma once

#include "profile/profile.h"

#define NS_PER_US 1e3
#define NS_PER_SECOND 1e9
#define HALF_PERCENTS 200 /* in a whole; a smaller part would be printed as 0% */

struct short_text {
	char text[64];
};

enum unit { UNIT_COUNT, UNIT_NS, UNIT_BYTES, UNIT_SHARE };

struct short_text human(enum unit unit, double value);
/* Gives "1.2 ms ±5%", or "1.2 ms" where it is exact, or "-" where it is unknown. */
struct short_text human_estimate(enum unit unit, struct estimate estimate);

/* Gives local time as "2026-01-31T23:59:59.123456+01:00", or nothing for 0. `ns` counts from 1970.
 */
struct short_text time_of_day(uint64_t ns);

#define AS_COUNT(value) human(UNIT_COUNT, (double)(value)).text
#define AS_TIME(ns) human(UNIT_NS, (double)(ns)).text
#define AS_BYTES(bytes) human(UNIT_BYTES, (double)(bytes)).text
#define AS_PERCENT(share) human(UNIT_SHARE, share).text
