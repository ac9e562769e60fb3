#include "formats/advice.h"

#include "advice/settings.h"
#include "cli/shell.h"
#include "cli/units.h"
#include "profile/memory.h"

#include <errno.h>
#include <inttypes.h>

static const char *allocator_of(const struct profile *profile)
{
	const struct log_process *process = profile_main_process(profile);
	return process ? process->allocator : "";
}

static bool is_pinned(const struct profile *profile)
{
	return widely_pinned_bytes(profile) >=
	       rss_parts_of(profile, worse_split(profile)).held.value / 4;
}

static char *time_text(const struct profile *profile, const struct finding *finding)
{
	const struct short_text cost = human(UNIT_NS, finding->cost);
	const uint64_t faults = profile->headline.minor_faults,
	               repeats = profile->touch.repeated_faults;
	const struct stall *slowest = (const void *)profile->stalls->data;
	switch (finding->cause) {
	case CAUSE_REFAULTS:
		return g_strdup_printf("The allocator keeps giving memory back to the kernel and "
		                       "faulting it in again: "
		                       "%s of %s page faults are repeats, and cost about %s.",
		                       AS_COUNT(repeats), AS_COUNT(faults), cost.text);
	case CAUSE_FIRST_TOUCH:
		return g_strdup_printf("A large heap is faulted in once, in small pages: %s page "
		                       "faults cost about %s. "
		                       "Huge pages would need far fewer.",
		                       AS_COUNT(rise_between(repeats, faults)), cost.text);
	case CAUSE_SMALL_CALLS:
		return g_strdup_printf("A great many cheap calls add up: %s allocations and their "
		                       "frees cost about %s. "
		                       "Fewer of them, or a faster allocator, would help.",
		                       AS_COUNT(profile->allocations), cost.text);
	case CAUSE_SLOW_CALLS:
		return g_strdup_printf("Calls of 0.5 µs or more cost about %s, as when blocks are "
		                       "cleared, copied or passed between threads. Reusing blocks, "
		                       "or another allocator, may help.",
		                       cost.text);
	case CAUSE_STALLS:
		return g_strdup_printf("A few slow calls stall the program, for %s in all. The "
		                       "slowest, a call to %s, took %s.",
		                       cost.text, slowest->line.op,
		                       AS_TIME(slowest->line.duration_ns));
	default:
		return g_strdup_printf("%" PRIu64 " threads wait for each other's locks inside the "
		                       "allocator, for about %s in all.",
		                       profile->threads, cost.text);
	}
}

static char *held_text(const struct profile *profile, enum cause cause)
{
	const bool is_glibc = g_str_equal(allocator_of(profile), "glibc");
	if (cause == CAUSE_HELD_AT_TOP)
		return g_strdup("most of it free at the top of the heap. malloc_trim(0) or a lower "
		                "trim threshold gives that back");
	if (cause == CAUSE_HELD_IN_ARENAS)
		return g_strdup_printf("most of it in the separate heaps (arenas) of %" PRIu64
		                       " threads, which do not share free space",
		                       profile->memory.threads);
	if (is_pinned(profile))
		return g_strconcat(
		        "in gaps between long-lived blocks, which pin it (fragmentation)",
		        is_glibc ? ". malloc_trim(0) gives back the whole pages there" : NULL,
		        NULL);
	return g_strdup(
	        is_glibc ? "in gaps within the heap (fragmentation). malloc_trim(0) gives back the "
	                   "whole pages there"
	                 : "as free space that it keeps for later, or in gaps between blocks");
}

char *advice_text(const struct profile *profile, const struct finding *finding)
{
	if (finding->cause < CAUSE_GROWTH)
		return time_text(profile, finding);
	if (finding->cause == CAUSE_GROWTH)
		return g_strdup_printf(
		        "The live heap is still rising at the end: it grew by %s in the %s.",
		        human_estimate(UNIT_BYTES, growth_estimate(profile, profile->memory.growth))
		                .text,
		        profile->memory.is_window ? "window" : "second half of the run");
	const struct short_text rss = human(UNIT_BYTES, (double)worse_split(profile)->rss_bytes);
	if (finding->cause == CAUSE_MAPPED)
		return g_strdup_printf("Of %s resident, %s did not come from malloc: the program, "
		                       "or an allocator of its own, "
		                       "mapped it. No malloc setting changes that.",
		                       rss.text, AS_BYTES(finding->cost));
	g_autofree char *where = held_text(profile, finding->cause);
	return g_strdup_printf("Of %s resident, the allocator holds %s that is not in use, %s.",
	                       rss.text, AS_BYTES(finding->cost), where);
}

char *no_advice_text(const struct profile *profile)
{
	/* Beside a large share, the sentence needs its reason. */
	const double large_share = 0.25;
	return g_strconcat("No problem with the allocator was found",
	                   profile->blind_spot ? " in what was measured" : "",
	                   profile->headline.share.value >= large_share
	                           ? ": no one cause is worth a change."
	                           : ".",
	                   NULL);
}

char *advice_setting(const struct profile *profile, const struct finding *finding)
{
	const enum cause cause = finding->cause;
	const bool has_remedy = cause == CAUSE_REFAULTS || cause == CAUSE_FIRST_TOUCH ||
	                        cause == CAUSE_HELD_AT_TOP || cause == CAUSE_HELD_IN_ARENAS;
	return has_remedy ? setting_for(allocator_of(profile), cause) : NULL;
}

enum site_measure advice_measure(const struct profile *profile, enum cause cause)
{
	if (cause < CAUSE_GROWTH)
		return SITE_COST;
	if (cause == CAUSE_GROWTH)
		return SITE_GROWTH;
	return cause == CAUSE_HELD_IN_GAPS && is_pinned(profile) ? SITE_PINNED : SITE_PEAK;
}

static char *command_of(const char *program, const char *words, char **operands, bool are_logs,
                        int width)
{
	g_autofree char *first = shell_word(program, false);
	GString *command = g_string_new(first);
	shell_append(command, words, width);
	if (!operands)
		shell_append(command, are_logs ? "LOGS" : "COMMAND", width);
	for (char **operand = operands; operand && *operand; operand++) {
		g_autofree char *word =
		        are_logs ? shell_path(*operand) : shell_word(*operand, true);
		shell_append(command, word, width);
	}
	return g_string_free(command, false);
}

char *command_on_logs(const char *words, const struct subject *subject, int width)
{
	return command_of(program_invocation_name, words, subject->logs, true, width);
}

char *advice_command(const struct profile *profile, const struct finding *finding,
                     const struct subject *subject, int width)
{
	const enum site_measure measure = advice_measure(profile, finding->cause);
	if (measure == SITE_GROWTH)
		return command_on_logs("sites --sort growth", subject, width);
	if (measure == SITE_PINNED)
		return command_on_logs("sites --sort pinned", subject, width);
	if (finding->cause == CAUSE_MAPPED)
		return command_of("perf", "record -g -e page-faults --", subject->command, false,
		                  width);
	return command_of(program_invocation_name,
	                  measure == SITE_COST ? "allocators --tune --"
	                                       : "allocators --tune --aim memory --",
	                  subject->command, false, width);
}
