#include "tune/tuning.h"

#include "cli/terminal.h"
#include "cli/units.h"
#include "tune/allocator_lookup.h"
#include "tune/trial_run.h"
#include "tune/variants.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

struct job {
	char **command;
	const struct variant *baseline;
	double first_cpu_ns; /* It is that of the run before the race. */
	double limit_ns;     /* An allocator can make a program hang, or crawl. */
	guint runs_done,
	        runs_due; /* These are of one round of the search, or of the confirmation. */
};

static char **environment_of(const struct variant *variant)
{
	char **environment = g_get_environ();
	for (char **variable = variant->variables; *variable; variable++) {
		g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
		environment = g_environ_setenv(environment, parts[0], parts[1], true);
	}
	return environment;
}

static void clear_progress(void)
{
	show_progress("", 1, 1);
}

static double cpu_ns_of(const struct trial *trial)
{
	return timeval_ns(trial->program.usage.ru_utime) +
	       timeval_ns(trial->program.usage.ru_stime);
}

/* Profiling adds a few milliseconds to a run and slows its calls, but not tenfold. On a virtual
 * machine the first run may also pay for the hypervisor's faults, in memory that each run uses. */
static void require_work(const struct job *job, const struct trial *trial)
{
	const double start_ns = 20e6, largest_slowdown = 10, cold_ns_per_kib = 4e3;
	const double cold_ns = cold_ns_per_kib * (double)trial->program.usage.ru_maxrss;
	if (job->first_cpu_ns <= start_ns + cold_ns + largest_slowdown * cpu_ns_of(trial))
		return;
	clear_progress();
	die("the command did its work only once: it took %s of CPU time at first, and then %s. "
	    "Each run needs the same input, so use a file and not a pipe such as <(...), and undo "
	    "what a run leaves behind",
	    AS_TIME(job->first_cpu_ns), AS_TIME(cpu_ns_of(trial)));
}

static void check_run(const struct job *job, struct variant *variant, const struct trial *trial)
{
	if (variant == job->baseline) {
		if (trial->status)
			clear_progress();
		require_success(trial);
		require_work(job, trial);
	}
	if (!trial->status)
		return;
	g_autofree char *status = status_text(trial->status);
	if (trial->wall_ns >= job->limit_ns)
		variant->problem = g_strdup_printf("it was too slow, and was stopped after %s",
		                                   AS_TIME(trial->wall_ns));
	else
		variant->problem = g_strdup_printf("the command failed on it (%s)", status);
}

static void measure_unprofiled(struct variant *variant, double cost[COSTS], void *context)
{
	struct job *job = context;
	g_auto(GStrv) environment = environment_of(variant);
	struct trial trial;
	show_progress("running", job->runs_done++, job->runs_due);
	run_unprofiled(job->command, environment,
	               variant == job->baseline ? INFINITY : job->limit_ns, &trial);
	cost[COST_TIME] = trial.wall_ns;
	cost[COST_PEAK_RSS] = (double)trial.program.usage.ru_maxrss * 1024;
	cost[COST_FINAL_RSS] =
	        trial.final_rss_bytes > 0 ? trial.final_rss_bytes : cost[COST_PEAK_RSS];
	cost[COST_MEMORY] = (cost[COST_PEAK_RSS] + cost[COST_FINAL_RSS]) / 2;
	check_run(job, variant, &trial);
}

static void add_allocator_times(struct variant *variant, const struct profile *profile)
{
	spread_add(&variant->allocator_ns, profile->allocator.best.value);
	EACH (const struct node, stage, profile->root->children) {
		const char *name = stage->name->text;
		if (!g_hash_table_contains(variant->stages, name))
			g_hash_table_insert(variant->stages, g_strdup(name),
			                    g_new0(struct spread, 1));
		spread_add(g_hash_table_lookup(variant->stages, name),
		           stage->subtree.allocator.value);
	}
}

static void measure_profiled(struct variant *variant, double cost[COSTS], void *context)
{
	struct job *job = context;
	struct trial trial;
	show_progress("running", job->runs_done++, job->runs_due);
	g_autoptr(Profile) profile =
	        run_profiled(job->command, variant->library, PROFILE_TIME, &trial);
	check_run(job, variant, &trial);
	if (variant->problem)
		return;
	variant->problem = g_strdup(
	        variant->library ? why_not_in_use(profile, variant->library, job->baseline->name)
	                         : why_not_replaceable(profile));
	if (variant->problem && variant == job->baseline)
		die("%s", variant->problem);
	if (variant->problem)
		return;
	cost[COST_TIME] = trial.wall_ns;
	EACH (const struct log_process, process, profile->processes)
		cost[COST_MEMORY] = fmax(cost[COST_MEMORY], (double)process->rss_bytes);
	cost[COST_PEAK_RSS] = cost[COST_FINAL_RSS] = cost[COST_MEMORY];
	add_allocator_times(variant, profile);
}

static void announce(const struct race *race, const GPtrArray *runners, guint round, void *context)
{
	struct job *job = context;
	if (race->finalist && round > 1)
		return;
	clear_progress();
	job->runs_done = 0;
	job->runs_due = (runners->len + 1) * (race->finalist ? race->rounds : 1);
	if (race->finalist)
		say("confirming %s on %u fresh runs", race->finalist->name, race->rounds);
	else if (!race->keeps_losers)
		say("round %u: %u candidate%s", round, runners->len, runners->len == 1 ? "" : "s");
}

static struct variant *add_own(GPtrArray *variants, const char *name)
{
	g_auto(GStrv) environment = g_get_environ();
	return variants_add(variants, name, allocator_variables(environment));
}

/* A trivial command shows whether the library loads, and which allocator it is. */
static void add_library(GPtrArray *variants, const struct library *library, const char *without,
                        struct evidence evidence)
{
	const struct variant *baseline = variants->pdata[0];
	struct trial trial;
	g_autoptr(Profile) profile =
	        run_profiled((char *[]){"true", NULL}, library->path, PROFILE_TIME, &trial);
	struct variant *variant = variants_add(variants, library->name,
	                                       with_library(baseline->variables, library->path));
	variant->changes = 2;
	variant->library = library->path;
	if (strpbrk(library->path, " :"))
		variant->problem =
		        g_strdup("LD_PRELOAD cannot hold a path with a space or a colon");
	else if (trial.status)
		variant->problem = g_strdup("even `true` failed on it");
	else
		variant->problem = g_strdup(why_not_in_use(profile, library->path, without));
	if (!variant->problem)
		add_settings(variants, variant, profile_main_process(profile)->allocator, evidence);
}

static void add_libraries(GPtrArray *variants, const GPtrArray *libraries, struct evidence evidence)
{
	const struct variant *baseline = variants->pdata[0];
	struct trial trial;
	g_autoptr(Profile) profile =
	        run_profiled((char *[]){"true", NULL}, "", PROFILE_TIME, &trial);
	const char *without =
	        why_not_replaceable(profile) ? "" : profile_main_process(profile)->allocator;
	EACH (const struct library, library, libraries)
		if (strcmp(library->name, baseline->name) != 0)
			add_library(variants, library, without, evidence);
}

static void say_evidence(unsigned causes, const struct rusage *usage)
{
	say("%s page faults, %s of system time, peak RSS %s", AS_COUNT(usage->ru_minflt),
	    AS_TIME(timeval_ns(usage->ru_stime)), AS_BYTES(usage->ru_maxrss * 1024));
	g_autoptr(GString) list = g_string_new(NULL);
	for (enum cause cause = 0; cause < CAUSES; cause++)
		if (causes >> cause & 1 && !g_str_has_suffix(list->str, cause_names[cause]))
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
			                       cause_names[cause]);
	if (causes)
		say("trying settings for: %s", list->str);
	else
		say("no evidence points to a setting, so only other allocators are tried");
}

/* Makes the profiled run, which also warms up, and adds the variants. Returns the causes. */
static unsigned choose_variants(struct job *job, const GPtrArray *libraries, struct race *race)
{
	const double slowest_ratio = 10, grace_ns = 5e9;
	say("profiling one run");
	struct trial trial;
	g_autoptr(Profile) profile = run_profiled(job->command, "", PROFILE_CAUSES, &trial);
	require_success(&trial);
	const struct log_process *busiest = profile ? profile_main_process(profile) : NULL;
	const char *obstacle = why_not_replaceable(profile);
	if (!busiest || (obstacle && !*busiest->variable))
		die("%s", obstacle);
	const char *own = busiest->allocator;
	const unsigned causes = causes_to_tune(profile, &trial.program.usage, race->aim);
	const struct evidence evidence = {causes, profile->threads > profile->processes->len,
	                                  busiest->variable};
	say_evidence(causes, &trial.program.usage);
	if (profile->blind_spot && !obstacle)
		say("warning: %s", profile->blind_spot);

	job->baseline = add_own(race->variants, own);
	job->first_cpu_ns = cpu_ns_of(&trial);
	job->limit_ns = slowest_ratio * trial.wall_ns + grace_ns;
	add_settings(race->variants, job->baseline, own, evidence);
	if (obstacle)
		say("%s is part of the program, so no other allocator can replace it", own);
	else
		add_libraries(race->variants, libraries, evidence);
	return causes;
}

static void run_race(struct race *race, struct job *job)
{
	/* A child's peak RSS is at least that of the copy of us that it was before its exec. */
	malloc_trim(0);
	g_autoptr(GRand) random = g_rand_new();
	race_run(race, &(struct race_driver){.measure = race->keeps_losers ? measure_profiled
	                                                                   : measure_unprofiled,
	                                     .announce = announce,
	                                     .context = job,
	                                     .random = random});
	clear_progress();
}

bool tune(char **command, const GPtrArray *libraries, struct race *race)
{
	struct job job = {.command = command};
	const unsigned causes = choose_variants(&job, libraries, race);
	run_race(race, &job);
	return causes != 0;
}

void compare_allocators(char **command, const GPtrArray *libraries, struct race *race)
{
	struct trial trial;
	g_autoptr(Profile) profile = run_profiled(command, "", PROFILE_TIME, &trial);
	require_success(&trial);
	if (why_not_replaceable(profile))
		die("%s", why_not_replaceable(profile));
	struct job job = {
	        .command = command, .first_cpu_ns = cpu_ns_of(&trial), .limit_ns = INFINITY};
	job.baseline = add_own(race->variants, profile_main_process(profile)->allocator);
	add_own(race->variants, "control")->is_control = true;
	add_libraries(race->variants, libraries, (struct evidence){0});
	race->keeps_losers = true;
	run_race(race, &job);
}
