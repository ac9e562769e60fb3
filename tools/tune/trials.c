#include "tune/trials.h"

#include "cli/terminal.h"
#include "tune/allocator_lookup.h"
#include "tune/trial_run.h"

/* Returns the run's profile, which is of no use if the candidate now has a problem. */
static struct profile *run_once(char **command, struct candidate *candidate,
                                const struct candidate *baseline)
{
	struct trial trial;
	struct profile *profile = run_profiled(command, candidate->path, PROFILE_TIME, &trial);
	candidate->round_ns = trial.wall_ns;
	if (*candidate->path) {
		candidate->problem =
		        trial.status ? "the command failed on it"
		                     : why_not_in_use(profile, candidate->path, baseline->name);
		return profile;
	}
	require_success(&trial);
	const char *obstacle = why_not_replaceable(profile);
	if (obstacle)
		die("%s", obstacle);
	if (candidate == baseline) {
		g_free(candidate->name);
		candidate->name = g_strdup(profile_main_process(profile)->allocator);
	}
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
