/* Decides whether another allocator makes a program faster, from run times alone.
 *
 * Candidates are kept in an array: the baseline, the control, and then the alternatives. The
 * control is the baseline run again, and shows how large a difference noise can make. A round runs
 * each candidate once and is compared within itself, so that the machine's drift cancels. */
#pragma once

#include "compare/spread.h"

enum { BASELINE, CONTROL, FIRST_ALTERNATIVE };

struct candidate {
	char *name;
	char *path;          /* empty for the program's own allocator */
	const char *problem; /* why it was dropped, or null */
	double round_ns;     /* its wall time in the present round */
	struct spread wall_ns, log_ratio, peak_rss_bytes, allocator_ns;
	GHashTable *stages; /* name -> struct spread of allocator time */
};

struct verdict {
	enum { VERDICT_NONE_TRIED, VERDICT_FASTER, VERDICT_NO_GAIN, VERDICT_INCONCLUSIVE } outcome;
	const struct candidate *best; /* the fastest alternative, or null */
	double largest_gain;          /* the most that any interval allows, as a part of the time */
};

/* Returns an array that holds the baseline and the control. */
GPtrArray *candidates_new(void);
struct candidate *candidates_add(GPtrArray *candidates, const char *name, const char *path);
/* Call it when each candidate without a problem has its `round_ns`. */
void candidates_end_round(const GPtrArray *candidates);
/* Returns wall time over the baseline's. The interval allows for the number of alternatives. */
struct estimate candidate_ratio(const GPtrArray *candidates, const struct candidate *candidate);
struct verdict candidates_verdict(const GPtrArray *candidates);
