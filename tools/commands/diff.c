/* `wallprof diff` prints the largest changes between two sets of runs, and judges the gates. */
#include "analysis/gates.h"
#include "cli/command.h"
#include "cli/table.h"
#include "formats/json.h"

#include <math.h>
#include <string.h>

enum { USUAL_ROWS = 15 };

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

static const char *const row_kind_names[] = {"total", "node", "counter", "site"};
static const char *const trend_names[] = {"same", "up", "down", "new", "vanished", "inconclusive"};
static const char *const result_names[] = {"passed", "inconclusive", "failed"};

static double ratio_of(const struct change *change, double difference)
{
	return difference == 0 ? 0 : difference / change_mean(change, BASE);
}

/* Different metrics are compared by their share of the whole. */
static double relative_size(const struct comparison *comparison, const struct change *change)
{
	const struct change *whole = change;
	if (change->kind != ROW_COUNTER)
		whole = comparison_find(comparison, ROW_TOTAL, change->metric, "");
	const double larger = fmax(change_mean(whole, BASE), change_mean(whole, NEW));
	return fabs(change->difference.value) / fmax(larger, 1);
}

static int change_order(const void *left, const void *right, void *comparison)
{
	const struct change *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(a->kind, b->kind);
	if (!order && a->kind != ROW_TOTAL)
		order = COMPARE(a->trend == TREND_INCONCLUSIVE, b->trend == TREND_INCONCLUSIVE);
	if (!order && a->kind != ROW_TOTAL)
		order = COMPARE(relative_size(comparison, b), relative_size(comparison, a));
	if (!order)
		order = COMPARE(a->metric, b->metric);
	return order ? order : strcmp(a->name, b->name);
}

static GPtrArray *changes_to_show(struct comparison *comparison, guint most)
{
	g_autoptr(GPtrArray) all = sorted_values(comparison->changes, NULL);
	GPtrArray *shown = g_ptr_array_new();
	guint counts[ROW_KINDS] = {0};
	g_ptr_array_sort_with_data(all, change_order, comparison);
	EACH (struct change, change, all) {
		const bool comparable = !comparison->unmeasured[change->metric];
		const bool noteworthy =
		        change->difference.value != 0 &&
		        (change->kind != ROW_SITE || change->trend != TREND_INCONCLUSIVE);
		if (comparable && (change->kind == ROW_TOTAL ||
		                   (noteworthy && (!most || counts[change->kind]++ < most))))
			g_ptr_array_add(shown, change);
	}
	return shown;
}

static void add_percent(Table *table, const struct change *change, struct estimate difference)
{
	const bool has_base = change_mean(change, BASE) > 0;
	const double percent = 100 * ratio_of(change, difference.value);
	const double margin = 100 * ratio_of(change, difference.high - difference.value);
	if (margin > 0 && isfinite(margin))
		table_add_if(table, has_base, "%+.1f%% ±%.1f", percent, margin);
	else
		table_add_if(table, has_base, "%+.1f%%", percent);
}

static GPtrArray *warnings_of(const struct comparison *comparison)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
	for (enum side side = BASE; side < SIDES; side++) {
		EACH (const struct warning, warning, comparison->profiles[side]->warnings) {
			g_autofree char *text = warning_text(warning);
			g_ptr_array_add(texts,
			                g_strconcat(side == BASE ? "base: " : "new: ", text, NULL));
		}
	}
	return texts;
}

static void print_tables(const struct comparison *comparison, const GPtrArray *changes,
                         const GArray *gates, void (*print)(const Table *, FILE *))
{
	static const enum unit units[] = {UNIT_COUNT, UNIT_BYTES, UNIT_NS, UNIT_NS, UNIT_COUNT};
	const char *too_few = ": time needs at least two runs on each side";
	g_autoptr(Table) table = table_new("row|name|metric|base>|new>|change>|%>|verdict");
	g_autoptr(Table) results = table_new("gate|change>|result");
	g_autoptr(Table) warnings = table_new("warning");
	EACH (const struct change, change, changes) {
		const enum unit unit = units[change->metric];
		table_add(table, row_kind_names[change->kind]);
		table_add(table, change->name);
		table_add(table, change->kind == ROW_COUNTER ? "" : metric_names[change->metric]);
		table_add(table, human(unit, change_mean(change, BASE)).text);
		table_add(table, human(unit, change_mean(change, NEW)).text);
		table_add_format(table, "%s%s", change->difference.value > 0 ? "+" : "",
		                 human(unit, change->difference.value).text);
		add_percent(table, change, change->difference);
		table_add(table, trend_names[change->trend]);
	}
	EACH_VALUE (const struct gate, gate, gates) {
		table_add(results, gate->text);
		add_percent(results, gate->change, gate->difference);
		table_add_format(results, "%s%s", result_names[gate->result],
		                 gate->difference.few ? too_few : "");
	}
	g_autoptr(GPtrArray) texts = warnings_of(comparison);
	EACH (const char, warning, texts)
		table_add(warnings, warning);
	printf("Means of %u base and %u new run(s).\n", comparison->runs[BASE],
	       comparison->runs[NEW]);
	print(table, stdout);
	print(results, stdout);
	print(warnings, stdout);
}

static json_t *json_of_change(const struct change *change, struct estimate difference)
{
	json_t *object = json_object();
	set_text(object, "row", row_kind_names[change->kind]);
	set_text(object, "name", change->name);
	set_text(object, "metric", metric_names[change->metric]);
	set_real(object, "base", change_mean(change, BASE));
	set_real(object, "new", change_mean(change, NEW));
	set_json(object, "difference", json_of_estimate(difference, json_of_real));
	set_real(object, "ratio", ratio_of(change, difference.value));
	set_text(object, "verdict", trend_names[change->trend]);
	return object;
}

static void print_as_json(const struct comparison *comparison, const GPtrArray *changes,
                          const GArray *gates)
{
	json_t *json = json_object();
	set_count(json, "base_runs", comparison->runs[BASE]);
	set_count(json, "new_runs", comparison->runs[NEW]);
	json_t *list = set_json(json, "changes", json_array());
	EACH (const struct change, change, changes)
		append_json(list, json_of_change(change, change->difference));
	list = set_json(json, "gates", json_array());
	EACH_VALUE (const struct gate, gate, gates) {
		json_t *row = append_json(list, json_object());
		set_text(row, "gate", gate->text);
		set_text(row, "result", result_names[gate->result]);
		set_json(row, "change", json_of_change(gate->change, gate->difference));
	}
	list = set_json(json, "warnings", json_array());
	g_autoptr(GPtrArray) texts = warnings_of(comparison);
	EACH (const char, warning, texts)
		append_json(list, json_of_text(warning));
	print_json(json);
}

static int diff(char **operands)
{
	enum format_choice { TEXT, JSON, MARKDOWN };
	const enum format_choice chosen = choose("--format", format, "text|json|markdown");
	if (g_strv_length(operands) != SIDES)
		die("diff takes BASE and NEW, each a log or a directory of runs");
	g_auto(Comparison) comparison = {0};
	g_autoptr(GError) error = NULL;
	if (!comparison_init(&comparison, operands, load_or_die, &error))
		die("%s", error->message);

	g_autoptr(GArray) gates = g_array_new(false, false, sizeof(struct gate));
	int status = 0;
	for (char **text = gate_texts; text && *text; text++) {
		struct gate gate;
		if (!gate_judge(&gate, &comparison, *text, g_strv_length(gate_texts), &error))
			die("%s", error->message);
		if (gate.result == GATE_FAILED)
			status = EXIT_GATE_FAILED;
		g_array_append_val(gates, gate);
	}
	g_autoptr(GPtrArray) changes =
	        changes_to_show(&comparison, row_limit(top, chosen != JSON, USUAL_ROWS));
	if (chosen == JSON)
		print_as_json(&comparison, changes, gates);
	else
		print_tables(&comparison, changes, gates,
		             chosen == MARKDOWN ? table_print_markdown : table_print);
	return status;
}

const struct command diff_command = {
        .name = "diff",
        .operands = "BASE NEW",
        .summary = "Compare two sets of runs, and fail on a regression",
        .example = "--fail-on allocations=5% --fail-on time=10%@build base/ new/",
        .options = options,
        .run = diff};
