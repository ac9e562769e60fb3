/* Finds the likely causes of a profile's allocator cost. docs/advice.md gives the rules. */
#pragma once

#include "profile/profile.h"

enum cause {
	CAUSE_REFAULTS,
	CAUSE_FIRST_TOUCH,
	CAUSE_SMALL_CALLS,
	CAUSE_STALLS,
	CAUSE_CONTENTION,
	CAUSES
};
extern const char *const cause_names[CAUSES];

struct finding {
	enum cause cause;
	double cost_ns; /* This is the most that a remedy could save. */
};

/* Returns struct finding, the costliest first. A program with no problem has none. */
GArray *profile_findings(const struct profile *profile);
