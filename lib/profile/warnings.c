/* The warnings that follow from a whole profile, and not from any one line. */
#include "profile/estimate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define WARN(profile, ...) profile_warn(profile, 0, WARNING_DERIVED, __VA_ARGS__)

enum { NAMED = 3 };

static void warn_of_processes(struct profile *profile)
{
	uint64_t incomplete = 0, untimed = 0;
	EACH (const struct process, process, profile->processes) {
		untimed += process->mode < MODE_FULL;
		if (process->complete || strcmp(process->reason, "cut-off") == 0 ||
		    incomplete++ >= NAMED)
			continue;
		WARN(profile, "%s (pid %" PRIu64 ") is incomplete: %s", process->exe, process->pid,
		     strcmp(process->reason, "snapshot") == 0
		             ? "this is a snapshot of it while it ran"
		             : "it was killed or crashed");
	}
	if (incomplete > NAMED)
		WARN(profile, "%" PRIu64 " more processes are incomplete", incomplete - NAMED);
	if (untimed && untimed < profile->processes->len)
		WARN(profile,
		     "%" PRIu64 " of %u processes ran in a mode that does not time the allocator, "
		     "so its share reads low",
		     untimed, profile->processes->len);
}

static void warn_of_nodes(struct profile *profile)
{
	uint64_t open = 0;
	bool unplaced = false;
	EACH (const struct node, node, profile->nodes) {
		bool innermost = node->open;
		EACH (const struct node, child, node->children)
			innermost &= !child->open;
		g_autofree char *path = innermost && open++ < NAMED ? node_path(node, "/") : NULL;
		if (path)
			WARN(profile,
			     "scope %s was still open at the end (an exit inside it, or a missing "
			     "end)",
			     path);
		unplaced |= node->flat && node->kind == KIND_LEAF && node->calls;
	}
	if (unplaced)
		WARN(profile, "a headerless log does not say how its buckets nest: sampled rows "
		              "also lie within the exactly timed ones");
}

static void warn_of_allocator(struct profile *profile)
{
	const struct allocator_time *time = &profile->allocator;
	const struct watching *watching = &profile->watching;
	const double thread_ns = fmax((double)profile->thread_ns, 1);
	const double gap = fmax(time->sampled.low - time->observed.high,
	                        time->observed.low - time->sampled.high);
	if (time->method == METHOD_OBSERVER && gap > 0.02 * thread_ns)
		WARN(profile,
		     "the two methods disagree on the allocator's share: %.1f%% by the observer, "
		     "%.1f%% by sampled timing",
		     100 * time->observed.value / thread_ns, 100 * time->sampled.value / thread_ns);
	if (waiting_share(watching) >= CROWDED_SHARE && watching->waited_ns > 20000000)
		WARN(profile,
		     "threads waited for a CPU %.0f%% of the time that they could have run. The "
		     "observer corrects for that only on average, so sampled timing is shown",
		     100 * waiting_share(watching));
	if (time->best.few)
		WARN(profile, "too few samples for a trustworthy allocator time: run for longer, "
		              "or use WALLPROF_MODE=full");
}

void profile_add_warnings(struct profile *profile)
{
	warn_of_processes(profile);
	warn_of_nodes(profile);
	warn_of_allocator(profile);
	g_autoptr(GPtrArray) wraps = sorted_values(profile->wraps, NULL);
	EACH (const struct wrap, wrap, wraps)
		if (!wrap->called)
			WARN(profile,
			     "WALLPROF_WRAP: '%s' matched nothing%s. Only calls through the "
			     "dynamic linker can be wrapped; for calls inside one binary, see "
			     "'wallprof sites'",
			     wrap->pattern, wrap->found ? " that was called" : "");
	if (profile->dropped_events)
		WARN(profile, "the trace dropped its %" PRIu64 " oldest events",
		     profile->dropped_events);
}
