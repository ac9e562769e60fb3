#include "compare/flaws.h"

#include "compare/runs.h"
#include "log/text.h"
#include "profile/lives.h"

#include <inttypes.h>

static char *find_incomplete_process(const struct run_set *set)
{
	EACH (const struct log_process, process, set->processes) {
		if (process->complete)
			continue;
		const char *why = "it was killed or crashed, or is still running";
		if (g_str_equal(process->reason, "cut-off"))
			why = "its log is cut off";
		return g_strdup_printf("%s (pid %" PRIu64 ") did not complete: %s",
		                       base_name(process->exe), process->pid, why);
	}
	return NULL;
}

static bool is_same_program(const struct log_process *a, const struct log_process *b)
{
	return g_str_equal(base_name(a->exe), base_name(b->exe));
}

/* Tells whether `other` shows that the status is usual for the program, as 1 is for grep. Two
 * builds may have different names, so without one of that name any program counts. */
static bool is_usual_status(const struct log_process *process, const struct run_set *other)
{
	bool has_program = false, has_status = false;
	EACH (const struct log_process, peer, other->processes) {
		if (is_same_program(peer, process) && peer->status == process->status)
			return true;
		has_program |= is_same_program(peer, process);
		has_status |= peer->status == process->status;
	}
	return has_status && !has_program;
}

/* Returns the process that used the most CPU time on either side, or null. */
static const struct log_process *busiest_process(const struct comparison *comparison)
{
	const struct log_process *before = profile_main_process(comparison->sides[BASE].profile);
	const struct log_process *after = profile_main_process(comparison->sides[NEW].profile);
	return !before || (after && after->cpu_ns > before->cpu_ns) ? after : before;
}

/* An exception or a panic ends in an ordinary exit. Scripts expect their helpers to fail at times,
 * so only a run's first process counts, and the program that does most of the work. */
static char *find_failed_process(const struct comparison *comparison, enum side side)
{
	const struct run_set *set = &comparison->sides[side];
	const struct run_set *other = &comparison->sides[side == BASE ? NEW : BASE];
	const struct log_process *worker = busiest_process(comparison);
	/* is_usual_status() looks at every process, so each program and status is asked once. */
	g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	EACH (const struct run, run, set->runs) {
		const struct log_process *first = run->processes->pdata[0];
		EACH (const struct log_process, process, run->processes) {
			const bool counts = process->pid == first->pid ||
			                    (worker && is_same_program(process, worker));
			if (process->status && counts &&
			    g_hash_table_add(asked,
			                     g_strdup_printf("%" PRIu64 " %s", process->status,
			                                     process->exe)) &&
			    !is_usual_status(process, other))
				return g_strdup_printf(
				        "%s (pid %" PRIu64 ") exited with status %" PRIu64
				        ", unlike on the other side",
				        base_name(process->exe), process->pid, process->status);
		}
	}
	return NULL;
}

static bool problem_spoils(enum problem problem, const struct change *change)
{
	const bool is_heap =
	        change->metric == METRIC_PEAK_HEAP || change->metric == METRIC_LIVE_HEAP;
	switch (problem) {
	case PROBLEM_CHILD_LOG:
	case PROBLEM_THREADS:
	case PROBLEM_LEFT_OUT:
	case PROBLEM_DESCRIPTORS:
	case PROBLEM_MISSED_CHILDREN:
	case PROBLEM_FAILED:
	case PROBLEM_INPUT:
	case PROBLEM_NEWER:
		return true;
	case PROBLEM_BYPASSED:
	case PROBLEM_UNROUTED:
	case PROBLEM_LINKED:
		return metrics[change->metric].needs_calls;
	case PROBLEM_HEAP:
		return is_heap;
	case PROBLEM_INJECTED:
		return is_heap || change->kind != ROW_TOTAL;
	case PROBLEM_CLOCK:
		return metrics[change->metric].noise == NOISE_LARGE;
	case PROBLEM_RAW_EXIT:
		return change->metric == METRIC_PEAK_RSS || change->metric == METRIC_PAGE_FAULTS;
	case PROBLEM_NODES:
	case PROBLEM_NAMES:
	case PROBLEM_RECORD_FULL:
	case PROBLEM_WRAP_FULL:
		return change->kind != ROW_TOTAL;
	case PROBLEM_COUNTERS:
		return change->kind == ROW_COUNTER;
	default:
		return false;
	}
}

static char *find_lost_data(const struct profile *profile, const struct change *change)
{
	EACH (const struct warning, warning, profile->warnings)
		if (problem_spoils(warning->problem, change))
			return g_strdup(warning->text);
	return NULL;
}

static char *find_blind_spot(const struct profile *profile, const struct change *change)
{
	const struct log_process *launcher = lives_lost_exec(profile);
	if (launcher)
		return g_strdup_printf("%s replaced itself with a program that was not seen",
		                       base_name(launcher->exe));
	if (profile->work_is_unseen &&
	    (metrics[change->metric].needs_calls || !profile_main_process(profile)->bypassed))
		return g_strdup(profile->blind_spot);
	return NULL;
}

/* A run may rebuild a program that it uses, so only the first build in each run is compared. */
static char *find_stale_run(const struct run_set *set)
{
	g_autoptr(GHashTable) builds = g_hash_table_new(g_str_hash, g_str_equal);
	EACH (const struct run, run, set->runs) {
		g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
		EACH (const struct log_process, process, run->processes) {
			if (!*process->build || !g_hash_table_add(seen, (char *)process->exe))
				continue;
			const char *earlier = g_hash_table_lookup(builds, process->exe);
			if (earlier && !g_str_equal(earlier, process->build))
				return g_strdup_printf("its runs are of different builds of %s: "
				                       "remove the stale logs",
				                       process->exe);
			g_hash_table_insert(builds, (char *)process->exe, (char *)process->build);
		}
	}
	return NULL;
}

char *find_flaw(const struct comparison *comparison, enum side side, const struct change *change)
{
	const struct run_set *set = &comparison->sides[side];
	if (set->windows != (comparison->window_ns > 0 ? set->count : 0))
		return g_strdup("windows cannot be compared with whole runs");
	char *flaw = find_incomplete_process(set);
	if (!flaw)
		flaw = find_failed_process(comparison, side);
	if (!flaw)
		flaw = find_lost_data(set->profile, change);
	if (!flaw)
		flaw = find_blind_spot(set->profile, change);
	if (!flaw)
		flaw = find_stale_run(set);
	return flaw;
}
