#include "run/trials.h"

#include "cli/terminal.h"
#include "reader/directory.h"
#include "reader/load.h"
#include "record/record.h"
#include "run/launch.h"
#include "run/preload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

static struct profile *load_and_remove(char *directory)
{
	struct profile *profile =
	        profile_load((char *[]){directory, NULL}, (struct read_options){0}, NULL);
	g_autoptr(GPtrArray) paths = list_directory(directory, NULL);
	for (guint i = 0; paths && i < paths->len; i++)
		unlink(paths->pdata[i]);
	rmdir(directory);
	return profile;
}

/* Returns why the run was not on the candidate, or null. The busiest process decides that, and
 * gives the baseline its name. */
static const char *check_allocator(const struct profile *profile, struct candidate *candidate,
                                   const struct candidate *baseline)
{
	if (!profile || !profile->processes->len)
		return "the command left no profile, so no allocator can be preloaded into it";
	const struct log_process *busiest = profile->processes->pdata[0];
	EACH (const struct log_process, process, profile->processes)
		if (process->cpu_ns > busiest->cpu_ns)
			busiest = process;
	if (busiest->bypassed)
		return "the program has its own malloc, which a preloaded allocator cannot replace";
	if (candidate == baseline) {
		g_free(candidate->name);
		candidate->name = g_strdup(busiest->allocator);
	}
	if (*candidate->path && strcmp(busiest->allocator, baseline->name) == 0 &&
	    !strstr(candidate->path, busiest->allocator))
		return "it was not in use: the library did not load, or has no malloc";
	return NULL;
}

/* Returns the run's profile, which is of no use if the candidate now has a problem. */
static struct profile *run_once(char **command, struct candidate *candidate,
                                const struct candidate *baseline)
{
	g_autofree char *directory = make_run_directory();
	g_auto(GStrv) environment = preload_environment(directory, candidate->path);
	environment = g_environ_setenv(environment, "WALLPROF_STACKS", "off", true);
	environment = g_environ_setenv(environment, "WALLPROF_MODE", "sampled", true);

	const uint64_t start_ns = monotonic_ns();
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const int status = launch(&(struct launch){.command = command,
	                                           .environment = environment,
	                                           .streams = (const int[]){null, null, null}});
	close(null);
	candidate->round_ns = (double)(monotonic_ns() - start_ns);
	struct profile *profile = load_and_remove(directory);
	if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM))
		die("interrupted");
	if (status && !*candidate->path)
		die("the command failed (%s %d); run it by itself to see why",
		    WIFEXITED(status) ? "exit status" : "signal",
		    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	candidate->problem =
	        status ? "the command failed on it" : check_allocator(profile, candidate, baseline);
	if (candidate->problem && !*candidate->path)
		die("%s", candidate->problem);
	return profile;
}

static void add_figures(struct candidate *candidate, const struct profile *profile)
{
	uint64_t rss_bytes = 0;
	EACH (const struct log_process, process, profile->processes)
		rss_bytes = MAX(rss_bytes, process->rss_bytes);
	spread_add(&candidate->peak_rss_bytes, (double)rss_bytes);
	spread_add(&candidate->allocator_ns, profile->allocator.best.value);
	EACH (const struct node, stage, profile->root->children) {
		const char *name = stage->name->text;
		if (!g_hash_table_contains(candidate->stages, name))
			g_hash_table_insert(candidate->stages, g_strdup(name),
			                    g_new0(struct spread, 1));
		spread_add(g_hash_table_lookup(candidate->stages, name),
		           stage->subtree.allocator.value);
	}
}

void run_trials(char **command, const GPtrArray *candidates, guint rounds)
{
	const size_t total = (size_t)(rounds + 1) * candidates->len;
	size_t done = 0;
	for (guint round = 0; round <= rounds; round++) {
		const bool warm_up = round == 0;
		g_autoptr(GPtrArray) waiting = g_ptr_array_new();
		g_ptr_array_extend(waiting, (GPtrArray *)candidates, NULL, NULL);
		while (waiting->len) {
			/* The order is random, but the baseline must first be given its name. */
			const gint32 next =
			        warm_up ? 0 : g_random_int_range(0, (gint32)waiting->len);
			struct candidate *candidate =
			        g_ptr_array_remove_index(waiting, (guint)next);
			g_autoptr(Profile) profile = NULL;
			if (!candidate->problem)
				profile = run_once(command, candidate, candidates->pdata[BASELINE]);
			if (profile && !candidate->problem && !warm_up)
				add_figures(candidate, profile);
			show_progress("running", ++done, total);
		}
		if (!warm_up)
			candidates_end_round(candidates);
	}
}
