#include "compare/gates.h"

#include "compare/flaws.h"

#include <math.h>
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
	if (change->kind == ROW_TOTAL && !change->difference.known)
		return g_strdup("a window's time is only its length: gate a stage's time, or p99");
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
	if (gate->difference.high > allowed)
		return "the interval reaches past the limit";
	/* Counts have no interval, yet their mean may hide a run that is unlike the others. */
	if (gate->change->noise == NOISE_NONE && sides[NEW].largest - sides[BASE].largest > allowed)
		return "the runs differ, and one is over the limit: are some stale?";
	return NULL;
}

/* Says what would narrow an interval that allows a gross rise. */
static const char *why_too_uncertain(const struct gate *gate, double gross)
{
	const struct figure *sides = gate->change->sides;
	if (gate->difference.few)
		return "a time needs at least two runs or windows on each side";
	if (gate->difference.value + sampling_margin(&sides[NEW], &sides[BASE]) > gross)
		return "too few blocks were sampled to rule out a doubling: record both sides with "
		       "WALLPROF_STACKS=all";
	return "the runs differ too much to rule out a doubling: record more runs, or longer ones";
}

static double allowed_rise(const char *limit, const char *unit, double base)
{
	const double number = g_ascii_strtod(limit, NULL);
	if (g_str_equal(unit, "KiB"))
		return number * (1 << 10);
	return g_str_equal(unit, "MiB") ? number * (1 << 20) : base * number / 100;
}

bool gate_judge(struct gate *gate, const struct comparison *comparison, const char *text,
                guint count, GError **error)
{
	enum { WHAT = 1, LIMIT, UNIT, PLACE };
	g_autoptr(GRegex) syntax =
	        g_regex_new("^(.+?)=([0-9]+(?:\\.[0-9]+)?)(%|[KM]iB|)(?:@(.+))?$",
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
	if (g_str_has_suffix(parts[UNIT], "B") && !metrics[gate->change->metric].is_bytes)
		return FAIL(error, "--fail-on %s: only a size can have a limit in %s", text,
		            parts[UNIT]);
	gate->reason = why_not_judged(comparison, gate->change);
	if (gate->reason)
		return true;

	const double base = change_mean(gate->change, BASE);
	const double allowed = allowed_rise(parts[LIMIT], parts[UNIT], base);
	const double gross = allowed + fabs(base);
	/* Each gate is a chance of a false alarm, so they share one in twenty between them. */
	gate->difference = change_difference(gate->change, ALPHA_95 / count);
	if (gate->difference.value > allowed && gate->difference.low > 0) {
		gate->result = GATE_FAILED;
	} else if (gate->difference.high > gross) {
		gate->reason = g_strdup(why_too_uncertain(gate, gross));
		gate->difference.known = false;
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
