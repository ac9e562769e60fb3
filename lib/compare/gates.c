#include "compare/gates.h"

#include "compare/flaws.h"

#include <string.h>

/* Returns METRIC_COUNTER for any other word. Only allocations, bytes and the two times are
 * reserved, so a counter with the name of another metric keeps its gate. */
static enum metric metric_named(const struct comparison *comparison, const char *what,
                                const char *place)
{
	const bool is_counter =
	        !*place && comparison_find(comparison, ROW_COUNTER, METRIC_COUNTER, what);
	for (enum metric metric = 0; metric <= METRIC_P99; metric++)
		if (g_str_equal(metrics[metric].name, what) &&
		    (!is_counter || metric <= METRIC_ALLOCATOR_TIME))
			return metric;
	return METRIC_COUNTER;
}

/* `what` is a metric or a counter. `place` is a node or a name, or empty for the whole program. */
static bool find_change(struct gate *gate, const struct comparison *comparison, const char *what,
                        const char *place, GError **error)
{
	const enum metric metric = metric_named(comparison, what, place);
	const char *problem = NULL;
	if (metric == METRIC_P99) {
		gate->change = comparison_find(comparison, ROW_NAME, metric, place);
		problem = *place ? "neither side has a stage or spike scope of that name"
		                 : "name a stage or spike scope, as in p99=10%@request";
	} else if (*place && metric >= NODE_METRICS) {
		problem = "only allocations, bytes and times belong to a node";
	} else if (metric == METRIC_COUNTER) {
		gate->change = comparison_find(comparison, ROW_COUNTER, metric, what);
		problem = "that is neither a metric (see --help) nor a counter in these logs";
	} else {
		gate->change =
		        comparison_find(comparison, *place ? ROW_NODE : ROW_TOTAL, metric, place);
		problem = "neither side has that node; give its whole path, such as build/parse";
	}
	return gate->change || FAIL(error, "--fail-on %s: %s", gate->text, problem);
}

/* The key of a counter may well go unused, as long as the counter is still there. */
static bool is_gone(const struct comparison *comparison, const struct change *change)
{
	const char *key = change->kind == ROW_COUNTER ? strrchr(change->name, '[') : NULL;
	g_autofree char *name = key ? g_strndup(change->name, (size_t)(key - change->name)) : NULL;
	const struct change *total =
	        name ? comparison_find(comparison, ROW_COUNTER, METRIC_COUNTER, name) : NULL;
	return !change->sides[NEW].present && !(total && total->sides[NEW].present);
}

static char *why_not_judged(const struct comparison *comparison, const struct change *change)
{
	for (enum side side = BASE; side < SIDES; side++) {
		g_autofree char *flaw = find_flaw(comparison, side, change);
		if (flaw)
			return g_strdup_printf("%s: %s", side_names[side], flaw);
	}
	for (enum side side = BASE; side < SIDES; side++)
		if (comparison->sides[side].unmeasured[change->metric])
			return g_strdup_printf("%s: %s was not measured", side_names[side],
			                       metrics[change->metric].name);
	if (is_gone(comparison, change))
		return g_strdup_printf("new: '%s' is gone: it was renamed, or never reached",
		                       change->name);
	if (!is_measured(comparison, change, BASE))
		return g_strdup_printf("base: '%s' never ran", change->name);
	return NULL;
}

/* Returns null if the rise is surely within what is allowed. */
static const char *why_inconclusive(const struct gate *gate, double allowed)
{
	const struct figure *sides = gate->change->sides;
	if (gate->difference.few)
		return "a time needs at least two runs on each side";
	if (gate->difference.high > allowed)
		return "the interval reaches past the limit";
	/* Counts have no interval, yet their mean may hide a run that is unlike the others. */
	if (metrics[gate->change->metric].noise == NOISE_NONE &&
	    sides[NEW].largest - sides[BASE].largest > allowed)
		return "the runs differ, and one is over the limit: are some stale?";
	return NULL;
}

bool gate_judge(struct gate *gate, const struct comparison *comparison, const char *text,
                guint count, GError **error)
{
	enum { WHAT = 1, LIMIT, PLACE };
	g_autoptr(GRegex) syntax = g_regex_new("^(.+?)=([0-9]+(?:\\.[0-9]+)?)%?(?:@(.+))?$",
	                                       G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
	g_auto(GStrv) parts = g_regex_split(syntax, text, 0);
	*gate = (struct gate){.text = text, .result = GATE_NOT_JUDGED};
	if (g_strv_length(parts) <= PLACE)
		return FAIL(error,
		            "bad --fail-on '%s': write it like allocations=5%% or "
		            "time=10%%@build/parse",
		            text);
	if (!find_change(gate, comparison, parts[WHAT], parts[PLACE], error))
		return false;
	gate->reason = why_not_judged(comparison, gate->change);
	if (gate->reason)
		return true;

	const double percent = g_ascii_strtod(parts[LIMIT], NULL);
	const double allowed = change_mean(gate->change, BASE) * percent / 100;
	/* Each gate is a chance of a false alarm, so they share one in twenty between them. */
	gate->difference = change_difference(gate->change, ALPHA_95 / count);
	if (gate->difference.value > allowed && gate->difference.low > 0) {
		gate->result = GATE_FAILED;
	} else {
		gate->reason = g_strdup(why_inconclusive(gate, allowed));
		gate->result = gate->reason ? GATE_INCONCLUSIVE : GATE_PASSED;
	}
	return true;
}

void gate_deinit(void *gate)
{
	g_free(((struct gate *)gate)->reason);
}
