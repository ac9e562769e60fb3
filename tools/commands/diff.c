#include "cli/command.h"
#include "cli/table.h"
#include "commands/compare.h"
#include "formats/json.h"

#include <math.h>
#include <string.h>

static char *format, **gate_texts;
static int top = -1;

static const GOptionEntry options[] = {
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &gate_texts,
         "Exit 1 if allocations, bytes, time, allocator-time or a counter rose by more than this, "
         "in all or in one node; repeatable",
         "WHAT=N%[@NODE]"},
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output", "text|json|markdown"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &top,
         "At most N rows of each kind, or 0 for all (default: 15; all in JSON)", "N"},
        {0},
};

struct gate {
	const char *text;
	const struct change *change;
	struct estimate difference;
	const char *result;
};

static double ratio_of(const struct change *change, double difference)
{
	return difference == 0 ? 0 : difference / change_mean(change, BASE);
}

static const struct change *gated_change(const struct comparison *comparison, const char *what,
                                         const char *node)
{
	const int metric = word_index(metric_names, METRIC_COUNTER, what);
	if (metric >= 0 && comparison->unmeasured[metric])
		die("--fail-on %s: one side did not measure that", what);
	if (metric < 0 && node)
		die("--fail-on %s: a counter belongs to no node", what);
	const struct change *change =
	        metric < 0 ? comparison_find(comparison, ROW_COUNTER, METRIC_COUNTER, what)
	                   : comparison_find(comparison, node ? ROW_NODE : ROW_TOTAL,
	                                     (enum metric)metric, node ? node : "");
	if (!change && node)
		die("--fail-on: neither side has a node '%s'; give its whole path, such as "
		    "build/parse",
		    node);
	if (!change)
		die("--fail-on: '%s' is not allocations, bytes, time, allocator-time or a counter "
		    "in these logs",
		    what);
	return change;
}

static struct gate judge(const struct comparison *comparison, const char *text, guint gate_count)
{
	g_autoptr(GRegex) syntax = g_regex_new("^(.+?)=([0-9]+(?:\\.[0-9]+)?)%?(?:@(.+))?$",
	                                       G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
	g_auto(GStrv) parts = g_regex_split(syntax, text, 0);
	if (g_strv_length(parts) < 4)
		die("bad --fail-on '%s': write it like allocations=5%% or time=10%%@build/parse",
		    text);
	const struct change *change =
	        gated_change(comparison, parts[1], *parts[3] ? parts[3] : NULL);
	const double allowed = change_mean(change, BASE) * g_ascii_strtod(parts[2], NULL) / 100;

	/* Each gate is a chance of a false alarm, so they share one in twenty between them. */
	struct gate gate = {text, change, change->difference, "passed"};
	if (metric_is_time(change->metric))
		gate.difference = spread_difference(&change->sides[BASE], &change->sides[NEW],
		                                    0.05 / gate_count);
	if (gate.difference.value > allowed && gate.difference.low > 0)
		gate.result = "failed";
	else if (gate.difference.high > allowed)
		gate.result = "inconclusive";
	return gate;
}

static double size_of(const struct comparison *comparison, const struct change *change)
{
	const struct change *whole =
	        change->kind == ROW_COUNTER
	                ? change
	                : comparison_find(comparison, ROW_TOTAL, change->metric, "");
	return fabs(change->difference.value) /
	       fmax(fmax(change_mean(whole, BASE), change_mean(whole, NEW)), 1);
}

static bool is_settled(const struct change *change)
{
	return strcmp(change_verdict(change), "inconclusive") != 0;
}

/* Different metrics compare by their share of the whole. */
static int larger_change(const void *left, const void *right, void *comparison)
{
	const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;
	if (a->kind != b->kind || a->kind == ROW_TOTAL)
		return a->kind != b->kind ? COMPARE(a->kind, b->kind)
		                          : COMPARE(a->metric, b->metric);
	if (is_settled(a) != is_settled(b))
		return COMPARE(is_settled(b), is_settled(a));
	const int order = COMPARE(size_of(comparison, b), size_of(comparison, a));
	return order                    ? order
	       : a->metric != b->metric ? COMPARE(a->metric, b->metric)
	                                : strcmp(a->name, b->name);
}

static GPtrArray *changes_to_show(struct comparison *comparison, guint most)
{
	g_autoptr(GPtrArray) all = sorted_values(comparison->changes, NULL);
	GPtrArray *shown = g_ptr_array_new();
	guint counts[ROW_SITE + 1] = {0};
	g_ptr_array_sort_with_data(all, larger_change, comparison);
	EACH (struct change, change, all) {
		const bool comparable = !comparison->unmeasured[change->metric];
		const bool noteworthy = change->difference.value != 0 &&
		                        (change->kind != ROW_SITE || is_settled(change));
		if (comparable && (change->kind == ROW_TOTAL ||
		                   (noteworthy && (!most || counts[change->kind]++ < most))))
			g_ptr_array_add(shown, change);
	}
	return shown;
}

static struct words change_words(const struct change *change, struct estimate difference)
{
	struct words words = {""};
	const double reach = ratio_of(change, difference.high - difference.value);
	if (change_mean(change, BASE) > 0)
		g_snprintf(words.text, sizeof words.text,
		           reach > 0 && isfinite(reach) ? "%+.1f%% ±%.1f" : "%+.1f%%",
		           100 * ratio_of(change, difference.value), 100 * reach);
	return words;
}

static void print_tables(const struct comparison *comparison, const GPtrArray *changes,
                         const GArray *gates, bool markdown)
{
	static const enum unit units[METRICS] = {UNIT_COUNT, UNIT_BYTES, UNIT_NS, UNIT_NS,
	                                         UNIT_COUNT};
	g_autoptr(Table) table = table_new("row|name|metric|base>|new>|change>|%>|verdict");
	g_autoptr(Table) results = table_new("gate|change>|result");
	g_autoptr(Table) warnings = table_new("warning");
	EACH (const struct change, change, changes) {
		const enum unit unit = units[change->metric];
		table_text(table, row_kind_names[change->kind]);
		table_text(table, change->name);
		table_text(table, change->kind == ROW_COUNTER ? "" : metric_names[change->metric]);
		table_text(table, human(unit, change_mean(change, BASE)).text);
		table_text(table, human(unit, change_mean(change, NEW)).text);
		table_cell(table, "%s%s", change->difference.value > 0 ? "+" : "",
		           human(unit, change->difference.value).text);
		table_text(table, change_words(change, change->difference).text);
		table_text(table, change_verdict(change));
	}
	EACH_VALUE (const struct gate, gate, gates) {
		table_text(results, gate->text);
		table_text(results, change_words(gate->change, gate->difference).text);
		table_cell(results, "%s%s", gate->result,
		           gate->difference.few ? ": time needs at least two runs on each side"
		                                : "");
	}
	EACH (const char, warning, comparison->warnings)
		table_text(warnings, warning);
	printf("Means of %u base and %u new run(s).\n", comparison->runs[BASE],
	       comparison->runs[NEW]);
	const Table *const tables[] = {table, results, warnings};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		(markdown ? table_print_markdown : table_print)(tables[i], stdout);
}

static json_t *json_of_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *json_of_change(const struct change *change, struct estimate difference)
{
	return json_pack("{ss so ss sf sf s{so so so} so ss}", "row", row_kind_names[change->kind],
	                 "name", json_of_text(change->name), "metric", metric_names[change->metric],
	                 "base", change_mean(change, BASE), "new", change_mean(change, NEW),
	                 "difference", "estimate", json_of_number(difference.value), "low",
	                 json_of_number(difference.low), "high", json_of_number(difference.high),
	                 "ratio", json_of_number(ratio_of(change, difference.value)), "verdict",
	                 change_verdict(change));
}

static void print_as_json(const struct comparison *comparison, const GPtrArray *changes,
                          const GArray *gates)
{
	json_t *rows = json_array(), *results = json_array(), *warnings = json_array();
	EACH (const struct change, change, changes)
		json_array_append_new(rows, json_of_change(change, change->difference));
	EACH_VALUE (const struct gate, gate, gates)
		json_array_append_new(results,
		                      json_pack("{so ss so}", "gate", json_of_text(gate->text),
		                                "result", gate->result, "change",
		                                json_of_change(gate->change, gate->difference)));
	EACH (const char, warning, comparison->warnings)
		json_array_append_new(warnings, json_of_text(warning));
	print_json(json_pack("{si si so so so}", "base_runs", (int)comparison->runs[BASE],
	                     "new_runs", (int)comparison->runs[NEW], "changes", rows, "gates",
	                     results, "warnings", warnings),
	           stdout);
}

static int diff(char **operands)
{
	enum {
		TEXT,
		JSON,
		MARKDOWN
	} chosen = (__typeof__(chosen))choose("--format", format, "text|json|markdown");
	if (g_strv_length(operands) != 2)
		die("diff takes BASE and NEW, each a log or a directory of runs");
	g_auto(Comparison) comparison = {0};
	comparison_load(&comparison, (char *[]){operands[0], NULL}, (char *[]){operands[1], NULL});

	g_autoptr(GArray) gates = g_array_new(false, false, sizeof(struct gate));
	bool failed = false;
	for (char **text = gate_texts; text && *text; text++) {
		const struct gate gate = judge(&comparison, *text, g_strv_length(gate_texts));
		failed |= strcmp(gate.result, "failed") == 0;
		g_array_append_val(gates, gate);
	}
	g_autoptr(GPtrArray) changes = changes_to_show(&comparison, top >= 0         ? (guint)top
	                                                            : chosen == JSON ? 0
	                                                                             : 15);
	if (chosen == JSON)
		print_as_json(&comparison, changes, gates);
	else
		print_tables(&comparison, changes, gates, chosen == MARKDOWN);
	return failed ? EXIT_GATE_FAILED : 0;
}

const struct command diff_command = {"diff",
                                     "BASE NEW",
                                     "Compare two sets of runs, and fail on a regression",
                                     "--fail-on allocations=5% --fail-on time=10%@build base/ new/",
                                     options,
                                     false,
                                     diff};
