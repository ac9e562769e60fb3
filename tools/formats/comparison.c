#include "formats/comparison.h"

#include "cli/table.h"
#include "formats/json.h"

#include <math.h>

#define FIGURE_TITLES "base>|new>|change>|relative>|verdict"

static const char *const row_kind_names[] = {"total", "node", "name", "counter", "site"};
static const char *const trend_names[] = {"same",     "up",           "down",        "new",
                                          "vanished", "inconclusive", "not measured"};
static const char *const result_names[] = {"passed", "inconclusive", "failed", "not judged"};

static const enum unit units[METRICS] = {
        [METRIC_ALLOCATIONS] = UNIT_COUNT,
        [METRIC_BYTES] = UNIT_BYTES,
        [METRIC_TIME] = UNIT_NS,
        [METRIC_ALLOCATOR_TIME] = UNIT_NS,
        [METRIC_FIRST_TOUCH] = UNIT_NS,
        [METRIC_HEADLINE] = UNIT_NS,
        [METRIC_PEAK_RSS] = UNIT_BYTES,
        [METRIC_PEAK_HEAP] = UNIT_BYTES,
        [METRIC_LIVE_HEAP] = UNIT_BYTES,
        [METRIC_PAGE_FAULTS] = UNIT_COUNT,
        [METRIC_P99] = UNIT_NS,
        [METRIC_COUNTER] = UNIT_COUNT,
};

/* It is not finite where the base gives nothing to compare with. */
static double ratio_of(const struct change *change, double difference)
{
	return difference == 0 ? 0 : difference / fmax(change_mean(change, BASE), 0);
}

static GPtrArray *warnings_of(const struct comparison *comparison)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
	for (enum side side = BASE; side < SIDES; side++) {
		EACH (const struct warning, warning, comparison->sides[side].profile->warnings) {
			g_autofree char *text = warning_text(warning);
			g_ptr_array_add(texts, g_strconcat(side_names[side], ": ", text, NULL));
		}
	}
	return texts;
}

static void add_percent(Table *table, const struct change *change, struct estimate difference)
{
	const bool shown = difference.known && change_mean(change, BASE) > 0;
	const double reach =
	        fmax(difference.high - difference.value, difference.value - difference.low);
	const double percent = 100 * ratio_of(change, difference.value);
	const double margin = 100 * ratio_of(change, reach);
	const int decimals = fabs(percent) < 100 && (margin < 100 || isinf(margin)) ? 1 : 0;
	if (margin > 0 && isfinite(margin))
		table_add_if(table, shown, "%+.*f%% ±%.*f", decimals, percent, decimals, margin);
	else
		table_add_if(table, shown, "%+.*f%%", decimals, percent);
}

/* Fills the columns of FIGURE_TITLES. */
static void add_figures(Table *table, const struct comparison *comparison,
                        const struct change *change)
{
	const enum unit unit = units[change->metric];
	const struct estimate difference = change->difference;
	for (enum side side = BASE; side < SIDES; side++)
		table_add(table, is_measured(comparison, change, side)
		                         ? human(unit, change_mean(change, side)).text
		                         : "-");
	table_add_if(table, difference.known, "%s%s", difference.value > 0 ? "+" : "",
	             human(unit, difference.value).text);
	add_percent(table, change, difference);
	table_add(table, trend_names[change->trend]);
}

static Table *table_of_gates(const GArray *gates)
{
	Table *table = table_new("gate|change>|result");
	EACH_VALUE (const struct gate, gate, gates) {
		table_add(table, gate->text);
		add_percent(table, gate->change, gate->difference);
		table_add(table, result_names[gate->result]);
	}
	return table;
}

/* Returns the gates' reasons, and then the warnings. */
static GPtrArray *notes_of(const struct comparison *comparison, const GArray *gates)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	EACH_VALUE (const struct gate, gate, gates)
		if (gate->reason)
			g_ptr_array_add(notes,
			                g_strdup_printf("%s is %s: %s", gate->text,
			                                result_names[gate->result], gate->reason));
	g_ptr_array_extend_and_steal(notes, warnings_of(comparison));
	return notes;
}

static void print_run_counts(const struct comparison *comparison)
{
	printf("Means of %u base and %u new ", comparison->sides[BASE].count,
	       comparison->sides[NEW].count);
	if (comparison->window_ns > 0)
		printf("window(s), with sums for each %s.\n", AS_TIME(comparison->window_ns));
	else
		puts("run(s).");
}

/* Each row gets a heading of its own above its metrics, so that a long name costs no width. */
static Table *table_by_row(const struct comparison *comparison, const GPtrArray *changes)
{
	g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_heading = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
	                                                         (GDestroyNotify)g_ptr_array_unref);
	EACH (struct change, change, changes) {
		g_autofree char *heading =
		        g_strconcat(row_kind_names[change->kind], " ", change->name, NULL);
		GPtrArray *row = g_hash_table_lookup(by_heading, heading);
		if (!row) {
			row = g_ptr_array_new();
			g_hash_table_insert(by_heading, heading, row);
			g_ptr_array_add(headings, g_steal_pointer(&heading));
		}
		g_ptr_array_add(row, change);
	}
	Table *table = table_new("figure|" FIGURE_TITLES);
	EACH (const char, heading, headings) {
		const GPtrArray *row = g_hash_table_lookup(by_heading, heading);
		table_add_heading(table, heading);
		EACH (const struct change, change, row) {
			const char *label = metrics[change->metric].name;
			if (change->kind == ROW_COUNTER)
				label = change->is_maximum ? "maximum" : "sum";
			table_add_format(table, "  %s", label);
			add_figures(table, comparison, change);
		}
	}
	return table;
}

static void print_wrapped(const char *text)
{
	enum { COLUMNS = 80, INDENT = 2 };
	g_autofree char *safe = printable(text);
	g_auto(GStrv) words = g_strsplit(safe, " ", -1);
	long column = 0;
	for (char **word = words; *word; word++) {
		const long width = g_utf8_strlen(*word, -1);
		if (word > words && column + 1 + width > COLUMNS) {
			printf("\n%*s", INDENT, "");
			column = INDENT;
		} else if (word > words) {
			column += printf(" ");
		}
		fputs(*word, stdout);
		column += width;
	}
	putchar('\n');
}

static void print_unlisted_totals(const struct comparison *comparison, const GPtrArray *changes)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (enum metric metric = 0; metric < TOTAL_METRICS; metric++)
		if (!g_ptr_array_find((GPtrArray *)changes,
		                      comparison_find(comparison, ROW_TOTAL, metric, ""), NULL))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
			                       metrics[metric].name);
	if (!names->len)
		return;
	g_autofree char *sentence = g_strdup_printf("No clear change in %s.", names->str);
	putchar('\n');
	print_wrapped(sentence);
}

void print_comparison_text(const struct comparison *comparison, const GPtrArray *changes,
                           const GArray *gates)
{
	g_autoptr(Table) table = table_by_row(comparison, changes);
	g_autoptr(Table) results = table_of_gates(gates);
	g_autoptr(GPtrArray) notes = notes_of(comparison, gates);
	print_run_counts(comparison);
	table_print(table, stdout);
	print_unlisted_totals(comparison, changes);
	table_print(results, stdout);
	if (notes->len)
		putchar('\n');
	EACH (const char, note, notes)
		print_wrapped(note);
}

void print_comparison_markdown(const struct comparison *comparison, const GPtrArray *changes,
                               const GArray *gates)
{
	g_autoptr(Table) table = table_new("row|name|metric|" FIGURE_TITLES);
	g_autoptr(Table) results = table_of_gates(gates);
	g_autoptr(Table) warnings = table_new("warning");
	g_autoptr(GPtrArray) notes = notes_of(comparison, gates);
	EACH (const struct change, change, changes) {
		table_add(table, row_kind_names[change->kind]);
		table_add(table, change->name);
		table_add(table, change->kind == ROW_COUNTER ? "" : metrics[change->metric].name);
		add_figures(table, comparison, change);
	}
	EACH (const char, note, notes)
		table_add(warnings, note);
	print_run_counts(comparison);
	table_print_markdown(table, stdout);
	print_unlisted_totals(comparison, changes);
	table_print_markdown(results, stdout);
	table_print_markdown(warnings, stdout);
}

static json_t *json_of_change(const struct comparison *comparison, const struct change *change,
                              struct estimate difference)
{
	json_t *object = json_object();
	set_text(object, "row", row_kind_names[change->kind]);
	set_text(object, "name", change->name);
	set_text(object, "metric", metrics[change->metric].name);
	for (enum side side = BASE; side < SIDES; side++)
		set_real(object, side_names[side],
		         is_measured(comparison, change, side) ? change_mean(change, side) : NAN);
	set_json(object, "difference", json_of_estimate(difference, json_of_real));
	set_real(object, "ratio", difference.known ? ratio_of(change, difference.value) : NAN);
	set_text(object, "verdict", trend_names[change->trend]);
	return object;
}

void print_comparison_json(const struct comparison *comparison, const GPtrArray *changes,
                           const GArray *gates)
{
	json_t *json = json_object();
	set_count(json, "base_runs", comparison->sides[BASE].count);
	set_count(json, "new_runs", comparison->sides[NEW].count);
	set_real(json, "window_ns", comparison->window_ns > 0 ? comparison->window_ns : NAN);
	json_t *list = set_json(json, "changes", json_array());
	EACH (const struct change, change, changes)
		append_json(list, json_of_change(comparison, change, change->difference));
	list = set_json(json, "gates", json_array());
	EACH_VALUE (const struct gate, gate, gates) {
		json_t *row = append_json(list, json_object());
		set_text(row, "gate", gate->text);
		set_text(row, "result", result_names[gate->result]);
		set_text(row, "reason", gate->reason);
		set_json(row, "change", json_of_change(comparison, gate->change, gate->difference));
	}
	list = set_json(json, "warnings", json_array());
	g_autoptr(GPtrArray) texts = warnings_of(comparison);
	EACH (const char, warning, texts)
		append_json(list, json_of_text(warning));
	print_json(json);
}
