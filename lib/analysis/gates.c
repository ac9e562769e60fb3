#include "analysis/gates.h"

/* `what` is a metric or a counter, and `node` is empty for the whole program. */
static bool find_change(struct gate *gate, const struct comparison *comparison, const char *what,
                        const char *node, GError **error)
{
	const int metric = word_index(metric_names, METRIC_COUNTER, what);
	if (metric >= 0 && comparison->unmeasured[metric])
		return FAIL(error, "--fail-on %s: one side did not measure that", what);
	if (metric < 0 && *node)
		return FAIL(error, "--fail-on %s: a counter belongs to no node", what);
	const enum row_kind kind = *node ? ROW_NODE : ROW_TOTAL;
	gate->change = metric < 0 ? comparison_find(comparison, ROW_COUNTER, METRIC_COUNTER, what)
	                          : comparison_find(comparison, kind, (enum metric)metric, node);
	if (gate->change)
		return true;
	if (*node)
		return FAIL(error,
		            "--fail-on: neither side has a node '%s'; give its whole path, such as "
		            "build/parse",
		            node);
	return FAIL(error,
	            "--fail-on: '%s' is not allocations, bytes, time, allocator-time or a counter "
	            "in these logs",
	            what);
}

bool gate_judge(struct gate *gate, const struct comparison *comparison, const char *text,
                guint count, GError **error)
{
	enum { WHAT = 1, LIMIT, NODE };
	g_autoptr(GRegex) syntax = g_regex_new("^(.+?)=([0-9]+(?:\\.[0-9]+)?)%?(?:@(.+))?$",
	                                       G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
	g_auto(GStrv) parts = g_regex_split(syntax, text, 0);
	*gate = (struct gate){.text = text, .result = GATE_PASSED};
	if (g_strv_length(parts) <= NODE)
		return FAIL(error,
		            "bad --fail-on '%s': write it like allocations=5%% or "
		            "time=10%%@build/parse",
		            text);
	if (!find_change(gate, comparison, parts[WHAT], parts[NODE], error))
		return false;
	const struct change *change = gate->change;
	const double allowed = change_mean(change, BASE) * g_ascii_strtod(parts[LIMIT], NULL) / 100;
	/* Each gate is a chance of a false alarm, so they share one in twenty between them. */
	const struct spread *sides = change->sides;
	gate->difference = change->difference;
	if (metric_is_time(change->metric))
		gate->difference = spread_difference(&sides[BASE], &sides[NEW], ALPHA_95 / count);
	if (gate->difference.value > allowed && gate->difference.low > 0)
		gate->result = GATE_FAILED;
	else if (gate->difference.high > allowed)
		gate->result = GATE_INCONCLUSIVE;
	return true;
}
