#include "profile/warnings.h"

#include "log/text.h"
#include "profile/lives.h"
#include "profile/memory.h"

#include <inttypes.h>
#include <math.h>

#define WARN(profile, ...) profile_warn(profile, 0, PROBLEM_DERIVED, __VA_ARGS__)

enum { NAMED_AT_MOST = 3 };

static void warn_of_processes(struct profile *profile)
{
	guint incomplete = 0, untimed = 0;
	EACH (const struct log_process, process, profile->processes) {
		if (process_mode(process) < MODE_FULL)
			untimed++;
		/* The reader has warned of a log that is cut off. */
		if (process->complete || g_str_equal(process->reason, "cut-off") ||
		    incomplete++ >= NAMED_AT_MOST)
			continue;
		WARN(profile, "%s (pid %" PRIu64 ") is incomplete: %s", process->exe, process->pid,
		     g_str_equal(process->reason, "snapshot")
		             ? "this is a snapshot of it while it ran"
		             : "it was killed or crashed, or ran no exit handlers");
	}
	if (incomplete > NAMED_AT_MOST)
		WARN(profile, "%u more processes are incomplete", incomplete - NAMED_AT_MOST);
	if (untimed && untimed < profile->processes->len)
		WARN(profile,
		     "%u of %u processes ran in a mode that does not time the allocator, "
		     "so its share reads low",
		     untimed, profile->processes->len);
	if (profile->touch.processes && profile->touch.processes < profile->processes->len)
		WARN(profile,
		     "first touch was measured in only %" PRIu64
		     " of %u processes, so it reads low",
		     profile->touch.processes, profile->processes->len);
}

static void warn_of_open_scopes(struct profile *profile)
{
	guint named = 0;
	EACH (const struct node, node, profile->nodes) {
		bool innermost = node->open;
		EACH (const struct node, child, node->children)
			innermost &= !child->open;
		if (!innermost || named++ >= NAMED_AT_MOST)
			continue;
		g_autofree char *path = node_path(node, "/");
		WARN(profile,
		     "scope %s was still open at the end (an exit inside it, or a missing end)",
		     path);
	}
}

static void warn_of_allocator(struct profile *profile)
{
	if (profile->allocator.best.few)
		WARN(profile, "too few samples for a trustworthy allocator time: run for longer, "
		              "or use WALLPROF_MODE=full");
}

static void set_blind_spot(struct profile *profile, bool is_most, const char *text)
{
	if (!profile->blind_spot || (is_most && !profile->work_is_unseen))
		profile->blind_spot = profile_string(profile, text);
	profile->work_is_unseen |= is_most;
	if (is_most)
		profile->headline.time.known = profile->headline.share.known = false;
	const struct log_process *process = profile_main_process(profile);
	profile->heap_is_unseen = process && process->bypassed && !profile->allocations;
	if (profile->heap_is_unseen)
		profile->headline.first_touch.known = profile->headline.touched_pages.known = false;
}

void profile_add_blind_spot(struct profile *profile, bool is_most, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	WARN(profile, "%s", text);
	set_blind_spot(profile, is_most, text);
}

/* An allocator in a library is taken to do most of the work if malloc does little. */
void profile_note_unseen_allocator(struct profile *profile)
{
	const double small_share = 0.05;
	const struct log_process *process = profile_main_process(profile);
	const bool is_most = process && process->linked &&
	                     (process->bypassed ||
	                      (!*process->variable && profile->headline.share.value < small_share));
	EACH (const struct warning, warning, profile->warnings) {
		if (warning->problem != PROBLEM_LINKED)
			continue;
		/* This names the cause of the memory that was seen to come from mmap. */
		if (!profile->work_is_unseen)
			profile->blind_spot = NULL;
		return set_blind_spot(profile, is_most, warning->text);
	}
}

/* A window may free more than it asks for, and so may children that free what they inherit. */
static void warn_of_unseen_requests(struct profile *profile, const struct log_process *process)
{
	const uint64_t stray_frees = 1000;
	const uint64_t frees = profile->frees / (profile_has_family(profile) ? 2 : 1);
	profile->requests_are_unseen = process->linked && !profile->title &&
	                               !process->image_start_ns &&
	                               frees > profile->allocations + stray_frees;
	if (profile->requests_are_unseen)
		profile_add_blind_spot(
		        profile, true,
		        "%s made %" PRIu64 " frees but only %" PRIu64
		        " requests that were seen, so its allocator has further entry "
		        "points: name them with 'wallprof run --entry'",
		        base_name(process->exe), profile->frees, profile->allocations);
}

#define WHY_NO_LOG "it may be static or setuid, or have been started without wallprof's LD_PRELOAD"

static void warn_of_unseen_programs(struct profile *profile)
{
	const double noticeable_ns = 50e6, launcher_ns = 200e6;
	const double seen_ns = (double)profile->cpu_ns, unseen_ns = lives_unlogged_cpu_ns(profile);
	const struct log_process *launcher = lives_lost_exec(profile);
	if (launcher)
		profile_add_blind_spot(
		        profile, seen_ns < launcher_ns,
		        "%s replaced itself with a program that was not seen: " WHY_NO_LOG,
		        base_name(launcher->exe));
	if (unseen_ns > noticeable_ns && unseen_ns > seen_ns / 2)
		profile_add_blind_spot(
		        profile, unseen_ns > 2 * seen_ns,
		        "%.0f%% of the CPU time went to a child that was not seen: " WHY_NO_LOG,
		        100 * unseen_ns / (unseen_ns + seen_ns));
}

static void warn_of_unseen_memory(struct profile *profile)
{
	const double noticeable_bytes = 32 << 20, large_share = 0.4, mebibyte = 1 << 20;
	const struct log_memory *memory = &profile->largest->memory;
	const struct rss_parts parts =
	        rss_parts_of(profile, memory->peak.rss_bytes ? &memory->peak : &memory->end);
	if (parts.mapped > noticeable_bytes && parts.mapped > large_share * parts.rss)
		profile_add_blind_spot(
		        profile, false,
		        "%.0f of %.0f MiB resident came from mmap, by the program or by an "
		        "allocator of its own, whose calls are not seen",
		        parts.mapped / mebibyte, parts.rss / mebibyte);
}

void profile_add_warnings(struct profile *profile)
{
	const struct log_process *process = profile_main_process(profile);
	profile_note_unseen_allocator(profile);
	if (process)
		warn_of_unseen_requests(profile, process);
	if (process && process->bypassed && !profile->work_is_unseen)
		profile_add_blind_spot(
		        profile, true,
		        "the allocator calls of %s are not seen, since another malloc comes "
		        "before wallprof's",
		        base_name(process->exe));
	/* A part is one process, whose relatives are in other parts. */
	if (!profile->title)
		warn_of_unseen_programs(profile);
	warn_of_unseen_memory(profile);
	warn_of_processes(profile);
	warn_of_open_scopes(profile);
	warn_of_allocator(profile);
	g_autoptr(GPtrArray) wraps = sorted_values(profile->wraps, NULL);
	EACH (const struct log_wrap, wrap, wraps)
		if (!wrap->called)
			WARN(profile,
			     "WALLPROF_WRAP: '%s' matched nothing%s. Only calls through the "
			     "dynamic linker can be wrapped; for calls inside one binary, see "
			     "'wallprof sites'",
			     wrap->name, wrap->found ? " that was called" : "");
	if (profile->trace.dropped)
		WARN(profile, "the trace dropped its %" PRIu64 " oldest events",
		     profile->trace.dropped);
}
