/* `wallprof allocators` chooses the candidates, has them run, and prints the verdict. */
#include "cli/command.h"
#include "launch/preload.h"
#include "tune/allocator_lookup.h"
#include "tune/results.h"
#include "tune/tuning.h"

enum { FEWEST_RUNS = 3, USUAL_RUNS = 8, MOST_RUNS = 10000 };

#define AIM_CHOICES "time|memory"

static char *format, *aim, **named;
static gboolean is_tuning;
static int runs = USUAL_RUNS;

static const GOptionEntry options[] = {
        {"tune", 0, 0, G_OPTION_ARG_NONE, &is_tuning,
         "Also try the settings that a profile points to, and print the line to paste", NULL},
        {"aim", 0, 0, G_OPTION_ARG_STRING, &aim,
         "What --tune lowers: wall time, or peak and final RSS", AIM_CHOICES},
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

static int allocators(char **command)
{
	const bool json = choose("--format", format, "text|json");
	if (!*command || runs < FEWEST_RUNS || runs > MOST_RUNS)
		die("name a command, and from 3 to 10000 runs: wallprof allocators -- CMD...");
	if (aim && !is_tuning)
		die("--aim needs --tune");
	g_autoptr(GPtrArray) libraries = find_libraries();
	if (!libraries->len && !is_tuning)
		die("there is no other allocator to compare: install libjemalloc2, or name one "
		    "with --allocator");
	warn_if_not_preloadable(command[0]);
	g_autoptr(GPtrArray) variants = variants_new();
	struct race race = {.aim = choose("--aim", aim, AIM_CHOICES),
	                    .rounds = (guint)runs,
	                    .variants = variants};
	bool has_evidence = true;
	if (is_tuning)
		has_evidence = tune(command, libraries, &race);
	else
		compare_allocators(command, libraries, &race);
	if (json)
		print_race_json(&race, has_evidence);
	else
		print_race_text(&race, has_evidence, command);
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
