#include "compare/compare.h"

#include "compare/site_changes.h"

#include <math.h>

bool is_measured(const struct comparison *comparison, const struct change *change, enum side side)
{
	/* A window's whole time is its length, which says nothing of the program. */
	if (comparison->sides[side].windows && change->kind == ROW_TOTAL &&
	    change->metric == METRIC_TIME)
		return false;
	return !comparison->sides[side].unmeasured[change->metric] &&
	       (change->metric != METRIC_P99 || change->sides[side].present);
}

static void note_blind_spot(struct run_set *set)
{
	if (!set->profile->work_is_unseen)
		return;
	for (enum metric metric = 0; metric < METRICS; metric++)
		set->unmeasured[metric] |= metrics[metric].needs_calls;
	/* The kernel's figures are whole if only the calls of a program were missed. */
	if (!profile_main_process(set->profile)->bypassed)
		set->unmeasured[METRIC_PEAK_RSS] = set->unmeasured[METRIC_PAGE_FAULTS] = true;
}

/* Libraries load on demand, so this is only worth a warning. A gate looks at programs. */
static void warn_of_mixed_builds(struct run_set *set)
{
	g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) modules = sorted_values(set->profile->modules, NULL);
	EACH (const struct module, module, modules)
		if (!g_hash_table_add(paths, (char *)module->path) && set->all_runs > 1)
			profile_warn(
			        set->profile, 0, PROBLEM_DERIVED,
			        "the runs used different builds of %s, so their means may hide a "
			        "change",
			        module->path);
}

/* A run that lacks a node or a counter counts as 0, which adds nothing to a spread's sums. */
static void count_absent_runs(const struct comparison *comparison, struct change *change)
{
	if (change->kind != ROW_NODE && change->kind != ROW_COUNTER)
		return;
	for (enum side side = BASE; side < SIDES; side++)
		change->sides[side].spread.runs = comparison->sides[side].count;
}

static enum direction trend_of(const struct change *change)
{
	const struct estimate *difference = &change->difference;
	const bool significant = difference->low > 0 || difference->high < 0;
	if (!difference->known)
		return TREND_UNMEASURED;
	/* A site may be absent merely by chance. */
	if (change->sides[BASE].present != change->sides[NEW].present &&
	    (significant || change->kind != ROW_SITE))
		return change->sides[NEW].present ? TREND_NEW : TREND_VANISHED;
	if (significant)
		return difference->value > 0 ? TREND_UP : TREND_DOWN;
	return difference->low == difference->high ? TREND_SAME : TREND_INCONCLUSIVE;
}

static void estimate_changes(const struct comparison *comparison)
{
	g_autoptr(GPtrArray) changes = sorted_values(comparison->changes, NULL);
	double uncertain_rows = 0;
	EACH (struct change, change, changes) {
		count_absent_runs(comparison, change);
		change->noise = metrics[change->metric].noise;
		/* A window's counts follow the load, which is never the same twice. */
		if (comparison->window_ns > 0 && change->noise == NOISE_NONE)
			change->noise = NOISE_SMALL;
		change->difference.known = is_measured(comparison, change, BASE) &&
		                           is_measured(comparison, change, NEW);
		if (change->difference.known &&
		    (change->noise != NOISE_NONE || change->kind == ROW_SITE))
			uncertain_rows++;
	}
	/* This is Bonferroni's correction. */
	const double alpha = ALPHA_95 / fmax(uncertain_rows, 1);
	EACH (struct change, change, changes) {
		if (change->difference.known)
			change->difference = change_difference(change, alpha);
		change->trend = trend_of(change);
	}
}

bool comparison_init(struct comparison *comparison, char *const paths[SIDES], profile_loader *load,
                     GError **error)
{
	comparison->changes = change_set_new();
	/* The totals are listed even if neither side measured them. */
	for (enum metric metric = 0; metric < TOTAL_METRICS; metric++)
		comparison_change(comparison, ROW_TOTAL, metric, "");
	for (enum side side = BASE; side < SIDES; side++) {
		read_figures(comparison, side, paths[side], load);
		if (!comparison->sides[side].count)
			return FAIL(error, "%s holds no run to compare", paths[side]);
		note_blind_spot(&comparison->sides[side]);
		warn_of_mixed_builds(&comparison->sides[side]);
	}
	add_site_changes(comparison);
	estimate_changes(comparison);
	return true;
}

void comparison_deinit(struct comparison *comparison)
{
	g_clear_pointer(&comparison->changes, g_hash_table_unref);
	for (enum side side = BASE; side < SIDES; side++) {
		struct run_set *set = &comparison->sides[side];
		g_clear_pointer(&set->profile, profile_free);
		g_clear_pointer(&set->runs, g_ptr_array_unref);
		g_clear_pointer(&set->processes, g_ptr_array_unref);
	}
}
