/* `wallprof run` launches a command under the preload and the observer, then gives a verdict. */
#include "advice/linked_allocator.h"
#include "cli/command.h"
#include "formats/verdict.h"
#include "launch/launch.h"
#include "launch/preload.h"
#include "launch/raw_exit.h"
#include "linked/entry_points.h"
#include "observe/observer.h"
#include "reader/directory.h"
#include "reader/record_file.h"
#include "recover/recovery.h"
#include "recover/scratch.h"
#include "symbols/symbols.h"
#include "tune/allocator_lookup.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define MODE_CHOICES "sampled|full|noalloc|coarse|off"

static char *output, *mode, *allocator, *wrap, *entries;
static gboolean quiet, no_routing;
static bool is_temporary;
static uint64_t
        run_number; /* It tells this run's processes from those of another in the directory. */

static const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Keep the logs in DIR (default: a new temporary directory)", "DIR"},
        {"mode", 0, 0, G_OPTION_ARG_STRING, &mode, "What to time", MODE_CHOICES},
        {"allocator", 0, 0, G_OPTION_ARG_FILENAME, &allocator,
         "Run on glibc, jemalloc, mimalloc, tcmalloc or a library", "NAME|PATH"},
        {"wrap", 0, 0, G_OPTION_ARG_FILENAME, &wrap,
         "Time these library functions: names or globs, each with an optional :stage, :leaf or "
         ":spike=10ms",
         "LIST"},
        {"entry", 0, 0, G_OPTION_ARG_FILENAME, &entries,
         "Further entry points of an allocator that is linked in: names or globs, each with an "
         "optional =malloc, =calloc, =realloc, =memalign, =posix_memalign or =free",
         "LIST"},
        {"no-routing", 0, 0, G_OPTION_ARG_NONE, &no_routing,
         "Leave the code of an allocator that is linked in as it is", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no verdict", NULL},
        {0},
};

static char *log_directory(void)
{
	const char *variable = g_getenv("WALLPROF_OUT");
	const bool is_directory = variable && (g_str_has_suffix(variable, "/") ||
	                                       g_file_test(variable, G_FILE_TEST_IS_DIR));
	const char *named = !output && is_directory ? variable : output;
	if (named &&
	    (g_mkdir_with_parents(named, ACCESSPERMS) != 0 || access(named, W_OK | X_OK) != 0))
		die("cannot write to %s: %s", named, g_strerror(errno));
	if (variable && !named)
		say("WALLPROF_OUT is ignored, since it names no directory");
	is_temporary = !named;
	if (!named)
		return scratch_make();
	scratch_disown(named);
	return g_strdup(named);
}

static char **environment_for(const char *directory, const char *allocator_path)
{
	char **environment = preload_environment(directory, allocator_path);
	g_autofree char *number = g_strdup_printf("%" PRIu64, run_number);
	environment = g_environ_setenv(environment, "WALLPROF_OBSERVED_", number, true);
	if (mode)
		environment = g_environ_setenv(environment, "WALLPROF_MODE", mode, true);
	return wrap ? g_environ_setenv(environment, "WALLPROF_WRAP", wrap, true) : environment;
}

static bool is_of_another_run(const char *path)
{
	const uint64_t run = run_of_file(path);
	return run && run != run_number;
}

/* The directory may hold earlier or concurrent runs, which are not part of this one. */
static void summarize(char **command, char *directory, const GPtrArray *before)
{
	g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) after = list_directory(directory, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	EACH (char, path, before)
		g_hash_table_add(earlier, path);
	for (guint i = 0; after && i < after->len; i++)
		if (!g_hash_table_contains(earlier, after->pdata[i]) &&
		    strstr(after->pdata[i], "/wallprof.") && !is_of_another_run(after->pdata[i]))
			g_ptr_array_add(paths, after->pdata[i]);
	g_ptr_array_add(paths, NULL);

	g_autoptr(GError) error = NULL;
	const struct read_options reading = {.name_function = symbolize_function, .lenient = true};
	g_autoptr(Profile) profile = profile_load((char **)paths->pdata, reading, &error);
	if (!profile || !profile->processes->len) {
		say("%s", profile ? "no process left a profile" : error->message);
		if (is_temporary && !paths->pdata[0])
			scratch_remove(directory);
		return;
	}
	note_linked_allocator(profile);
	const char *used = profile_main_process(profile)->allocator;
	if (allocator && strcmp(allocator, used) != 0 &&
	    (strcmp(used, "glibc") == 0 || !strpbrk(allocator, "./")))
		profile_warn(profile, 0, PROBLEM_DERIVED,
		             "--allocator %s did not take effect: the allocator was %s", allocator,
		             used);
	print_verdict(profile,
	              &(struct subject){.command = command, .logs = (char *[]){directory, NULL}},
	              stderr);
}

static int run(char **command)
{
	if (!*command)
		die("name a command: wallprof run -- CMD...");
	choose("--mode", mode, MODE_CHOICES);
	g_autofree char *bad_entry = entries ? bad_named_entry(entries) : NULL;
	if (bad_entry)
		die("--entry: say what '%s' is like, with =malloc, =calloc, =realloc, =memalign, "
		    "=posix_memalign or =free",
		    bad_entry);
	g_autofree char *allocator_path = allocator ? find_allocator(allocator) : NULL;
	if (allocator && !allocator_path)
		die("cannot find the allocator '%s': name an installed one (glibc, jemalloc, "
		    "mimalloc, tcmalloc) or a library's path",
		    allocator);
	run_number = (uint64_t)g_random_int() << 20 ^ (uint64_t)getpid();
	g_autofree char *directory = log_directory();
	g_auto(GStrv) environment = environment_for(directory, allocator_path);
	g_autoptr(GError) error = NULL;
	recover_run(directory, 0);
	g_autoptr(GPtrArray) before = list_directory(directory, &error);
	if (!before)
		die("%s", error->message);

	warn_if_not_preloadable(command[0]);
	struct observer *observer = observer_new(directory, run_number);
	const struct plan_options plans = {
	        .run = run_number, .is_off = no_routing, .named = entries};
	struct launched child;
	const int status = launch(&(struct launch){.command = command,
	                                           .environment = environment,
	                                           .companion = observer_run,
	                                           .context = observer,
	                                           .plans = &plans,
	                                           .launched = &child});
	observer_free(observer);

	signal(SIGPIPE, SIG_IGN); /* The command's status matters more than the summary. */
	if (WIFEXITED(status))
		note_raw_exit(directory, run_number, child.pid);
	const bool has_crash = recover_run(directory, run_number) || WIFSIGNALED(status);
	if (is_temporary && !has_crash)
		scratch_mark_ordinary(directory);
	scratch_tidy();
	if (!quiet)
		summarize(command, directory, before);
	return propagate_status(status);
}

const struct command run_command = {
        .name = "run",
        .operands = "[--] CMD...",
        .summary = "Run a command and its children under the profiler, and give a verdict",
        .example = "--wrap 'sqlite3_step,sqlite3_prepare*' -- sqlite3 db.sqlite .dump",
        .options = options,
        .runs_program = true,
        .run = run};
