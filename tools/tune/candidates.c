#include "tune/candidates.h"

#include <math.h>

static void candidate_free(void *data)
{
	struct candidate *candidate = data;
	g_free(candidate->name);
	g_free(candidate->path);
	g_hash_table_unref(candidate->stages);
	g_free(candidate);
}

struct candidate *candidates_add(GPtrArray *candidates, const char *name, const char *path)
{
	struct candidate *candidate = g_new0(struct candidate, 1);
	candidate->name = g_strdup(name);
	candidate->path = g_strdup(path);
	candidate->stages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_ptr_array_add(candidates, candidate);
	return candidate;
}

GPtrArray *candidates_new(void)
{
	GPtrArray *candidates = g_ptr_array_new_with_free_func(candidate_free);
	candidates_add(candidates, "default", "");
	candidates_add(candidates, "control", "");
	return candidates;
}

void candidates_end_round(const GPtrArray *candidates)
{
	const struct candidate *baseline = candidates->pdata[BASELINE];
	EACH (struct candidate, candidate, candidates) {
		if (candidate->problem)
			continue;
		spread_add(&candidate->wall_ns, candidate->round_ns);
		spread_add(&candidate->log_ratio, log(candidate->round_ns / baseline->round_ns));
	}
}

struct estimate candidate_ratio(const GPtrArray *candidates, const struct candidate *candidate)
{
	if (candidate->problem)
		return (struct estimate){.known = false};
	const double alpha = ALPHA_95 / (candidates->len - FIRST_ALTERNATIVE);
	const struct estimate logs = spread_mean(&candidate->log_ratio, alpha);
	return (struct estimate){.value = exp(logs.value),
	                         .low = exp(logs.low),
	                         .high = exp(logs.high),
	                         .known = true};
}

struct verdict candidates_verdict(const GPtrArray *candidates)
{
	const double negligible_gain = 0.03;
	struct verdict verdict = {.outcome = VERDICT_NONE_TRIED};
	for (guint i = FIRST_ALTERNATIVE; i < candidates->len; i++) {
		const struct candidate *candidate = candidates->pdata[i];
		if (candidate->problem)
			continue;
		const double gain = 1 - candidate_ratio(candidates, candidate).low;
		verdict.largest_gain = fmax(verdict.largest_gain, gain);
		if (!verdict.best || candidate->log_ratio.sum < verdict.best->log_ratio.sum)
			verdict.best = candidate;
	}
	if (!verdict.best)
		return verdict;
	const struct estimate ratio = candidate_ratio(candidates, verdict.best);
	const struct estimate control = candidate_ratio(candidates, candidates->pdata[CONTROL]);
	if (ratio.high < 1 && 1 - ratio.value > fabs(1 - control.value))
		verdict.outcome = VERDICT_FASTER;
	else if (verdict.largest_gain < negligible_gain)
		verdict.outcome = VERDICT_NO_GAIN;
	else
		verdict.outcome = VERDICT_INCONCLUSIVE;
	return verdict;
}
