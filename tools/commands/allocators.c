/* `wallprof allocators` chooses the candidates, has them run, and prints the verdict. */
#include "cli/command.h"
#include "cli/table.h"
#include "formats/json.h"
#include "launch/preload.h"
#include "tune/allocator_lookup.h"
#include "tune/results.h"
#include "tune/trials.h"
#include "tune/tuning.h"

#include <math.h>
#include <string.h>

enum { FEWEST_RUNS = 3, USUAL_RUNS = 8, MOST_RUNS = 10000 };

#define AIM_CHOICES "time|memory"

static char *format, *aim, **named;
static gboolean is_tuning;
static int runs = USUAL_RUNS;

static const GOptionEntry options[] = {
        {"tune", 0, 0, G_OPTION_ARG_NONE, &is_tuning,
         "Also try the settings that a profile points to, and print the line to paste", NULL},
        {"aim", 0, 0, G_OPTION_ARG_STRING, &aim, "What --tune lowers: wall time or peak RSS",
         AIM_CHOICES},
        {"allocator", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &named,
         "Compare this one with the program's own; repeatable (default: all that are installed)",
         "NAME|PATH"},
        {"runs", 'n', 0, G_OPTION_ARG_INT, &runs, "Runs of each, after one to warm up (default: 8)",
         "N"},
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output", "text|json"},
        {0},
};

static void library_free(void *data)
{
	struct library *library = data;
	g_free(library->name);
	g_free(library->path);
	g_free(library);
}

static GPtrArray *find_libraries(void)
{
	static char *known[] = {"jemalloc", "mimalloc", "tcmalloc", NULL};
	GPtrArray *libraries = g_ptr_array_new_with_free_func(library_free);
	for (char **name = named ? named : known; *name; name++) {
		g_autofree char *path = find_allocator(*name);
		if (!path && named)
			die("cannot find the allocator '%s'", *name);
		if (!path)
			say("%s is not installed", *name);
		if (!path || !*path)
			continue;
		struct library *library = g_new(struct library, 1);
		*library = (struct library){.name = g_path_get_basename(*name),
		                            .path = g_steal_pointer(&path)};
		g_ptr_array_add(libraries, library);
	}
	return libraries;
}

static char *verdict_text(const GPtrArray *candidates)
{
	const struct verdict verdict = candidates_verdict(candidates);
	const struct candidate *baseline = candidates->pdata[BASELINE], *best = verdict.best;
	if (verdict.outcome == VERDICT_NONE_TRIED)
		return g_strdup("No other allocator could be tried.");
	if (verdict.outcome == VERDICT_NO_GAIN)
		return g_strdup_printf(
		        "No other allocator would help: none is more than %.0f%% faster than %s.",
		        ceil(100 * verdict.largest_gain), baseline->name);
	if (verdict.outcome == VERDICT_INCONCLUSIVE)
		return g_strdup_printf(
		        "Inconclusive: no allocator is clearly faster than %s, but a "
		        "gain of up to %.0f%% could hide in the noise. Try more --runs.",
		        baseline->name, 100 * verdict.largest_gain);
	const struct estimate ratio = candidate_ratio(candidates, best);
	return g_strdup_printf("%s would help: the run takes %.0f%% less time than on %s "
	                       "(%.0f%% to %.0f%%), with %.2f times the peak RSS.",
	                       best->name, 100 * (1 - ratio.value), baseline->name,
	                       100 * (1 - ratio.high), 100 * (1 - ratio.low),
	                       best->peak_rss_bytes.sum / baseline->peak_rss_bytes.sum);
}

static GList *stage_names(const struct candidate *candidate)
{
	return g_list_sort(g_hash_table_get_keys(candidate->stages), (GCompareFunc)strcmp);
}

static void print_as_text(const GPtrArray *candidates, const char *verdict)
{
	const struct candidate *baseline = candidates->pdata[BASELINE];
	const struct candidate *control = candidates->pdata[CONTROL];
	g_autoptr(Table) table = table_new(
	        "allocator|wall time>|against the first>|allocator time>|peak RSS>|problem");
	EACH (const struct candidate, candidate, candidates) {
		const struct estimate ratio = candidate_ratio(candidates, candidate);
		if (candidate == control)
			table_add_format(table, "%s again (control)", baseline->name);
		else
			table_add(table, candidate->name);
		table_add_estimate(table, UNIT_NS, measured_mean(&candidate->wall_ns));
		table_add_if(table, ratio.known && candidate != baseline, "%.3f (%.3f to %.3f)",
		             ratio.value, ratio.low, ratio.high);
		table_add_estimate(table, UNIT_NS, measured_mean(&candidate->allocator_ns));
		table_add_estimate(table, UNIT_BYTES, measured_mean(&candidate->peak_rss_bytes));
		table_add(table, candidate->problem ? candidate->problem : "");
	}
	g_autoptr(Table) stages = table_new("stage|allocator|allocator time>");
	g_autoptr(GList) names = stage_names(baseline);
	for (const GList *name = names; name; name = name->next) {
		EACH (const struct candidate, candidate, candidates) {
			if (candidate == control || candidate->problem)
				continue;
			const struct spread *time =
			        g_hash_table_lookup(candidate->stages, name->data);
			table_add(stages, candidate == baseline ? name->data : "");
			table_add(stages, candidate->name);
			table_add_estimate(stages, UNIT_NS, measured_mean(time));
		}
	}
	g_autofree char *safe = printable(verdict);
	printf("%d interleaved runs of each, with 95%% intervals.\n", runs);
	table_print(table, stdout);
	table_print(stages, stdout);
	printf("\n%s%s%s\n", style(stdout, BOLD), safe, style(stdout, PLAIN));
}

static void print_as_json(const GPtrArray *candidates, const char *verdict)
{
	json_t *json = json_object();
	set_count(json, "runs", (uint64_t)runs);
	json_t *list = set_json(json, "allocators", json_array());
	EACH (const struct candidate, candidate, candidates) {
		json_t *row = append_json(list, json_object());
		set_text(row, "name", candidate->name);
		set_text(row, "problem", candidate->problem);
		set_estimate(row, "wall_ns", measured_mean(&candidate->wall_ns));
		set_json(row, "ratio",
		         json_of_estimate(candidate_ratio(candidates, candidate), json_real));
		set_estimate(row, "allocator_ns", measured_mean(&candidate->allocator_ns));
		set_estimate(row, "peak_rss_bytes", measured_mean(&candidate->peak_rss_bytes));
		json_t *stages = set_json(row, "stages", json_array());
		g_autoptr(GList) names = stage_names(candidate);
		for (const GList *name = names; name; name = name->next) {
			json_t *stage = append_json(stages, json_object());
			set_text(stage, "name", name->data);
			set_estimate(
			        stage, "allocator_ns",
			        measured_mean(g_hash_table_lookup(candidate->stages, name->data)));
		}
	}
	set_text(json, "verdict", verdict);
	print_json(json);
}

static void compare_allocators(char **command, const GPtrArray *libraries, bool json)
{
	if (!libraries->len)
		die("there is no other allocator to compare: install libjemalloc2, or name one "
		    "with --allocator");
	g_autoptr(GPtrArray) candidates = candidates_new();
	EACH (const struct library, library, libraries)
		candidates_add(candidates, library->name, library->path);
	run_trials(command, candidates, (guint)runs);
	g_autofree char *verdict = verdict_text(candidates);
	if (json)
		print_as_json(candidates, verdict);
	else
		print_as_text(candidates, verdict);
}

static void tune_allocators(char **command, const GPtrArray *libraries, bool json)
{
	g_autoptr(GPtrArray) variants = variants_new();
	struct race race = {.aim = choose("--aim", aim, AIM_CHOICES),
	                    .rounds = (guint)runs,
	                    .variants = variants};
	const bool has_evidence = tune(command, libraries, &race);
	if (json)
		print_tuning_json(&race, has_evidence);
	else
		print_tuning_text(&race, has_evidence, command);
}

static int allocators(char **command)
{
	const bool json = choose("--format", format, "text|json");
	if (!*command || runs < FEWEST_RUNS || runs > MOST_RUNS)
		die("name a command, and from 3 to 10000 runs: wallprof allocators -- CMD...");
	if (aim && !is_tuning)
		die("--aim needs --tune");
	g_autoptr(GPtrArray) libraries = find_libraries();
	warn_if_not_preloadable(command[0]);
	if (is_tuning)
		tune_allocators(command, libraries, json);
	else
		compare_allocators(command, libraries, json);
	return 0;
}

const struct command allocators_command = {
        .name = "allocators",
        .operands = "[--] CMD...",
        .summary = "Find the allocator, or the setting, that makes a command faster",
        .example = "--tune -- python3 job.py",
        .options = options,
        .runs_program = true,
        .names_no_code = true,
        .run = allocators};
