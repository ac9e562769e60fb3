/* Finds the likely causes of a profile's cost in time and memory. docs/advice.md gives the rules.
 */
#pragma once

#include "profile/profile.h"

enum cause {
	CAUSE_REFAULTS,
	CAUSE_FIRST_TOUCH,
	CAUSE_SMALL_CALLS,
	CAUSE_STALLS,
	CAUSE_CONTENTION,
	CAUSE_SLOW_CALLS,
	/* From here on the cost is memory. Held memory is of three kinds, whose remedies differ. */
	CAUSE_GROWTH,
	CAUSE_HELD_AT_TOP,
	CAUSE_HELD_IN_ARENAS,
	CAUSE_HELD_IN_GAPS,
	CAUSE_MAPPED,
	CAUSE_HUGE_PAGES,
	CAUSES
};
extern const char *const cause_names[CAUSES];

struct finding {
	enum cause cause;
	double cost;  /* A remedy could save up to this many nanoseconds or bytes. */
	double share; /* This is the cost's part of the time or of the RSS. */
};

/* Returns struct finding, the largest share first. A program with no problem has none. */
GArray *profile_findings(const struct profile *profile);
/* Returns the moment at which more of RSS was not live. */
const struct log_split *worse_split(const struct profile *profile);
/* Returns the bytes that are pinned by sites with more than a few live blocks. */
double widely_pinned_bytes(const struct profile *profile);
