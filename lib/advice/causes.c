#include "advice/causes.h"

const char *const cause_names[] = {[CAUSE_REFAULTS] = "refaults",
                                   [CAUSE_FIRST_TOUCH] = "first-touch",
                                   [CAUSE_SMALL_CALLS] = "small-calls",
                                   [CAUSE_STALLS] = "stalls",
                                   [CAUSE_CONTENTION] = "contention",
                                   [CAUSE_SLOW_CALLS] = "slow-calls",
                                   [CAUSE_GROWTH] = "growth",
                                   [CAUSE_HELD_AT_TOP] = "held",
                                   [CAUSE_HELD_IN_ARENAS] = "held",
                                   [CAUSE_HELD_IN_GAPS] = "held",
                                   [CAUSE_MAPPED] = "mapped",
                                   [CAUSE_HUGE_PAGES] = "huge-pages",
                                   [CAUSE_PEAK] = "peak",
                                   [CAUSE_COPIES] = "copies",
                                   [CAUSE_UNEXPLAINED] = "unexplained"};
const char *const remedy_names[] = {NULL, "reserve", "reuse", "bound", "group", "setting"};

static bool is_urgent(const struct finding *finding)
{
	return finding->bytes_per_s > 0 ||
	       (finding->footprint && process_has_died(finding->process));
}

static int more_important(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	if (is_urgent(a) != is_urgent(b))
		return COMPARE(is_urgent(b), is_urgent(a));
	/* That memory was mapped says whose it is, and any other cause says more. */
	if (!is_urgent(a) && (a->cause == CAUSE_MAPPED) != (b->cause == CAUSE_MAPPED))
		return a->cause == CAUSE_MAPPED ? 1 : -1;
	return a->bytes_per_s != b->bytes_per_s ? COMPARE(b->bytes_per_s, a->bytes_per_s)
	                                        : COMPARE(b->share, a->share);
}

/* Quicker faults are no answer to memory that should not have been used. */
static void drop_first_touch(GArray *findings)
{
	for (guint i = findings->len; i--;)
		if (g_array_index(findings, struct finding, i).cause == CAUSE_FIRST_TOUCH)
			g_array_remove_index(findings, i);
}

GArray *profile_findings(const struct profile *profile)
{
	GArray *findings = g_array_new(false, false, sizeof(struct finding));
	if (profile->headline.share.known)
		find_time_causes(findings, profile);
	const guint of_time = findings->len;
	find_memory_causes(findings, profile);
	if (findings->len > of_time)
		drop_first_touch(findings);
	g_array_sort(findings, more_important);
	return findings;
}
