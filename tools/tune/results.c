#include "tune/results.h"

#include "cli/shell.h"
#include "cli/table.h"
#include "formats/json.h"

#include <math.h>
#include <string.h>

enum { COLUMNS = 80 };

static const char *const cost_names[] = {"time", "memory", "peak RSS", "final RSS"};
static const enum unit cost_units[] = {UNIT_NS, UNIT_BYTES, UNIT_BYTES, UNIT_BYTES};

static struct estimate cost_of(const struct variant *variant, enum cost which)
{
	return variant->problem ? (struct estimate){.known = false}
	                        : measured_mean(&variant->cost[which]);
}

/* Gives "-85%" or "+1.2%". */
static struct short_text change(double ratio)
{
	const double percent = 100 * (ratio - 1);
	struct short_text out;
	g_snprintf(out.text, sizeof out.text, "%+.*f%%", fabs(percent) < 10 ? 1 : 0, percent);
	return out;
}

/* Returns "time -85% (95% interval -87% to -82%), 1.20 s to 180 ms". */
static char *change_text(const struct race *race, enum cost which)
{
	const struct estimate ratio = variant_ratio(race->finalist, which);
	return g_strdup_printf(
	        "%s %s (95%% interval %s to %s), %s to %s", cost_names[which],
	        change(ratio.value).text, change(ratio.low).text, change(ratio.high).text,
	        human(cost_units[which], cost_of(race->variants->pdata[0], which).value).text,
	        human(cost_units[which], cost_of(race->finalist, which).value).text);
}

/* Memory is told by its peak, and by its end if that changed otherwise. */
static char *finalist_text(const struct race *race, enum cost which)
{
	if (which == COST_TIME)
		return change_text(race, COST_TIME);
	g_autofree char *peak = change_text(race, COST_PEAK_RSS);
	if (fabs(variant_ratio(race->finalist, COST_PEAK_RSS).value -
	         variant_ratio(race->finalist, COST_FINAL_RSS).value) < race_least_gain(race))
		return g_steal_pointer(&peak);
	g_autofree char *final = change_text(race, COST_FINAL_RSS);
	return g_strconcat(peak, ";\n", final, NULL);
}

static bool has_tried_any(const struct race *race)
{
	EACH (const struct variant, variant, race->variants)
		if (variant != race->variants->pdata[0] && !variant->problem &&
		    !variant->is_control)
			return true;
	return false;
}

static void explain_no_winner(const struct race *race, bool has_evidence, GString *text)
{
	const double least_gain = race_least_gain(race);
	g_string_append(text, "Nothing to recommend: ");
	if (!has_tried_any(race)) {
		g_string_append(text, "no other allocator or setting could be tried.");
		return;
	}
	g_string_append_printf(text, "nothing clearly saves %.0f%% of the %s.", 100 * least_gain,
	                       cost_names[race->aim]);
	if (!race->finalist)
		return;
	const struct estimate ratio = variant_ratio(race->finalist, race->aim);
	/* With no problem in the profile and no gain in sight, more runs would be wasted. */
	if (!has_evidence && 1 - ratio.value < least_gain)
		return;
	g_autofree char *result = finalist_text(race, race->aim);
	g_string_append_printf(text, "\nClosest: %s.\nResult: %s.", race->finalist->name, result);
	if (1 - ratio.low >= least_gain)
		g_string_append(text, "\nA gain could hide in the noise; more --runs would tell.");
}

/* Each sentence has a line of its own. */
static char *verdict_text(const struct race *race, bool has_evidence)
{
	GString *text = g_string_new(NULL);
	if (race->has_winner) {
		g_autofree char *gain = finalist_text(race, race->aim);
		g_autofree char *price =
		        finalist_text(race, race->aim == COST_TIME ? COST_MEMORY : COST_TIME);
		g_string_append_printf(text, "Best: %s (confirmed on %u fresh runs).\n",
		                       race->finalist->name, race->rounds);
		g_string_append_printf(text, "Gain: %s.\nPrice: %s.", gain, price);
	} else {
		explain_no_winner(race, has_evidence, text);
	}
	if (!has_evidence)
		g_string_append(
		        text, "\nThe profile gave no evidence for any setting, so none was tried.");
	return g_string_free(text, false);
}

/* The variants ran in different rounds, so only their changes can be compared. */
static void print_table(const struct race *race)
{
	g_autoptr(Table) table = table_new("candidate|runs>|time>|peak RSS>|final RSS>");
	EACH (const struct variant, variant, race->variants) {
		if (!cost_of(variant, COST_TIME).known)
			continue;
		const bool is_baseline = variant == race->variants->pdata[0];
		table_add_format(table, "%s%s", variant->name, is_baseline ? ", as it is" : "");
		table_add_format(table, "%.0f", variant->cost[COST_TIME].runs);
		for (enum cost which = 0; which < COSTS; which++)
			if (which != COST_MEMORY)
				table_add(
				        table,
				        is_baseline
				                ? human(cost_units[which],
				                        cost_of(variant, which).value)
				                          .text
				                : change(variant_ratio(variant, which).value).text);
	}
	table_print(table, stdout);
}

static GList *stage_names(const struct variant *variant)
{
	return g_list_sort(g_hash_table_get_keys(variant->stages), (GCompareFunc)strcmp);
}

static void print_profiled_tables(const struct race *race)
{
	const struct variant *baseline = race->variants->pdata[0];
	g_autoptr(Table) table =
	        table_new("allocator|wall time>|against the first>|allocator time>|peak RSS>");
	EACH (const struct variant, variant, race->variants) {
		if (variant->problem)
			continue;
		const struct estimate ratio = variant_ratio(variant, COST_TIME);
		table_add_format(table, variant->is_control ? "%s again (control)" : "%s",
		                 variant->is_control ? baseline->name : variant->name);
		table_add_estimate(table, UNIT_NS, cost_of(variant, COST_TIME));
		table_add_if(table, variant != baseline, "%.3f (%.3f to %.3f)", ratio.value,
		             ratio.low, ratio.high);
		table_add_estimate(table, UNIT_NS, measured_mean(&variant->allocator_ns));
		table_add_estimate(table, UNIT_BYTES, cost_of(variant, COST_PEAK_RSS));
	}
	g_autoptr(Table) stages = table_new("stage|allocator|allocator time>");
	g_autoptr(GList) names = stage_names(baseline);
	for (const GList *name = names; name; name = name->next) {
		EACH (const struct variant, variant, race->variants) {
			if (variant->is_control || variant->problem)
				continue;
			table_add(stages, variant == baseline ? name->data : "");
			table_add(stages, variant->name);
			table_add_estimate(
			        stages, UNIT_NS,
			        measured_mean(g_hash_table_lookup(variant->stages, name->data)));
		}
	}
	printf("%u interleaved runs of each, with 95%% intervals.\n", race->rounds);
	table_print(table, stdout);
	table_print(stages, stdout);
}

static void print_problems(const struct race *race)
{
	const char *gap = "\n";
	EACH (const struct variant, variant, race->variants) {
		if (!variant->problem)
			continue;
		g_autofree char *name = printable(variant->name);
		const bool fits = strlen(name) + strlen(": ") + strlen(variant->problem) <= COLUMNS;
		printf("%s%s:%s%s\n", gap, name, fits ? " " : "\n  ", variant->problem);
		gap = "";
	}
}

static void print_line_to_paste(char **variables, char **command)
{
	g_autoptr(GString) settings = g_string_new(NULL);
	g_autoptr(GString) words = g_string_new(NULL);
	for (char **variable = variables; *variable; variable++) {
		g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
		g_autofree char *value = shell_word(parts[1], true);
		g_autofree char *assignment = g_strconcat(parts[0], "=", value, NULL);
		/* A shell cannot assign to any other name, and no allocator reads one. */
		if (g_regex_match_simple("^[A-Za-z0-9_]+\\z", parts[0], G_REGEX_RAW, 0))
			shell_append(settings, assignment, COLUMNS);
	}
	for (char **argument = command; *argument; argument++) {
		g_autofree char *word = shell_word(*argument, argument != command);
		shell_append(words, word, COLUMNS);
	}
	shell_append(settings, words->str, COLUMNS);
	puts(settings->str);
}

void print_race_text(const struct race *race, bool has_evidence, char **command)
{
	if (race->keeps_losers)
		print_profiled_tables(race);
	else
		print_table(race);
	print_problems(race);
	g_autofree char *verdict = verdict_text(race, has_evidence);
	g_auto(GStrv) lines = g_strsplit(verdict, "\n", -1);
	putchar('\n');
	for (char **line = lines; *line; line++) {
		g_autofree char *safe = printable(*line);
		printf("%s%s%s\n", line == lines ? style(stdout, BOLD) : "", safe,
		       style(stdout, PLAIN));
	}
	if (race->has_winner) {
		putchar('\n');
		print_line_to_paste(race->finalist->variables, command);
	}
}

static json_t *json_of_variant(const struct variant *variant)
{
	json_t *row = json_object();
	set_text(row, "name", variant->name);
	set_text(row, "problem", variant->problem);
	set_count(row, "runs", (uint64_t)variant->cost[COST_TIME].runs);
	set_estimate(row, "wall_ns", cost_of(variant, COST_TIME));
	set_json(row, "ratio", json_of_estimate(variant_ratio(variant, COST_TIME), json_of_real));
	set_estimate(row, "peak_rss_bytes", cost_of(variant, COST_PEAK_RSS));
	set_json(row, "peak_rss_ratio",
	         json_of_estimate(variant_ratio(variant, COST_PEAK_RSS), json_of_real));
	const bool is_profiled = variant->allocator_ns.runs > 0;
	set_estimate(row, "final_rss_bytes",
	             is_profiled ? measured_mean(NULL) : cost_of(variant, COST_FINAL_RSS));
	set_estimate(row, "allocator_ns",
	             measured_mean(variant->problem ? NULL : &variant->allocator_ns));
	json_t *stages = set_json(row, "stages", json_array());
	g_autoptr(GList) names = stage_names(variant);
	for (const GList *name = names; name; name = name->next) {
		json_t *stage = append_json(stages, json_object());
		set_text(stage, "name", name->data);
		set_estimate(stage, "allocator_ns",
		             measured_mean(g_hash_table_lookup(variant->stages, name->data)));
	}
	json_t *environment = set_json(row, "environment", json_object());
	for (char **variable = variant->variables; *variable; variable++) {
		g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
		set_text(environment, parts[0], parts[1]);
	}
	return row;
}

void print_race_json(const struct race *race, bool has_evidence)
{
	json_t *json = json_object();
	set_count(json, "runs", race->rounds);
	json_t *list = set_json(json, "allocators", json_array());
	EACH (const struct variant, variant, race->variants)
		append_json(list, json_of_variant(variant));
	set_json(json, "best", race->has_winner ? json_of_variant(race->finalist) : json_null());
	g_autofree char *verdict = verdict_text(race, has_evidence);
	set_text(json, "verdict", g_strdelimit(verdict, "\n", ' '));
	print_json(json);
}
