#include "formats/advice.h"

#include "advice/settings.h"
#include "cli/shell.h"
#include "cli/units.h"
#include "log/text.h"
#include "profile/memory.h"
#include "symbols/function_names.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

static char *time_text(const struct profile *profile, const struct finding *finding)
{
	const struct short_text cost = human(UNIT_NS, finding->cost);
	const uint64_t faults = profile->headline.minor_faults,
	               repeats = profile->touch.repeated_faults;
	const struct stall *slowest = (const void *)profile->stalls->data;
	switch (finding->cause) {
	case CAUSE_REFAULTS:
		return g_strdup_printf("Memory keeps going back to the kernel and being faulted in "
		                       "again: %s of repeated page faults cost about %s.",
		                       AS_BYTES(MAX(profile->touch.repeated_bytes, repeats * 4096)),
		                       cost.text);
	case CAUSE_FIRST_TOUCH:
		return g_strdup_printf("A large heap is faulted in once, in small pages: %s page "
		                       "faults cost about %s%s.",
		                       AS_COUNT(rise_between(repeats, faults)), cost.text,
		                       profile->headline.first_touch.value < finding->cost / 2
		                               ? ", mostly inside the allocator's calls"
		                               : "");
	case CAUSE_SMALL_CALLS:
		return g_strdup_printf("A great many cheap calls add up: %s allocations and their "
		                       "frees cost about %s.",
		                       AS_COUNT(profile->allocations), cost.text);
	case CAUSE_SLOW_CALLS:
		return g_strdup_printf("Calls of 0.5 µs or more cost about %s, as when blocks are "
		                       "cleared, copied or passed between threads.",
		                       cost.text);
	case CAUSE_STALLS:
		return g_strdup_printf("A few slow calls stall the program, for %s in all. The "
		                       "slowest, a call to %s, took %s.",
		                       cost.text, slowest->line.op,
		                       AS_TIME(slowest->line.duration_ns));
	default:
		return g_strdup_printf(
		        "Threads fight over the allocator's locks, which costs about "
		        "%s over all of them. They sleep on the locks for %s.",
		        cost.text, AS_TIME(profile->observation.blocked_ns));
	}
}

static const char *held_text(const struct profile *profile, const struct finding *finding)
{
	const struct log_memory *memory = &finding->footprint->memory;
	const bool is_glibc = finding->process && g_str_equal(finding->process->allocator, "glibc");
	if (finding->is_in_pools)
		return "most of it in Python's own pools, where one live object keeps a whole "
		       "arena";
	if (finding->cause == CAUSE_HELD_AT_TOP)
		return memory->top_bytes > memory->arena_top_bytes
		               ? "most of it free at the top of the heap, which malloc_trim(0) "
		                 "gives back"
		               : "most of it free at the top of threads' heaps";
	if (finding->cause == CAUSE_HELD_IN_ARENAS)
		return "most of it in the separate heaps (arenas) of threads, which do not share "
		       "free space";
	if (measure_of_cause(profile, finding) == SITE_PINNED)
		return "in gaps between long-lived blocks, which pin it (fragmentation)";
	return is_glibc ? "in gaps within the heap (fragmentation). malloc_trim(0) gives back the "
	                  "whole pages there"
	                : "as free space that it keeps for later, or in gaps between blocks";
}

/* A slow leak is easier to picture by the hour. */
static char *rate_text(double bytes_per_s)
{
	const double hour_s = 3600, slow = 1 << 20;
	return bytes_per_s < slow ? g_strconcat(AS_BYTES(bytes_per_s * hour_s), " an hour", NULL)
	                          : g_strconcat(AS_BYTES(bytes_per_s), " a second", NULL);
}

static double last_rss_bytes(const struct footprint *footprint)
{
	const struct log_memory *memory = &footprint->memory;
	const GArray *history = footprint->history;
	if (!memory->end.rss_bytes)
		return (double)memory->rss_bytes;
	/* A process that was killed has gone on since its last census. */
	const uint64_t level = history->len
	                               ? g_array_index(history, struct log_point, history->len - 1)
	                                         .levels[LEVEL_RSS]
	                               : 0;
	const uint64_t latest =
	        rise_between(memory->end.swap_bytes, level + memory->end.file_bytes);
	return (double)MAX(memory->end.rss_bytes, MIN(latest, memory->rss_bytes));
}

/* Other processes and the page cache count against the limit too, so it may come sooner. */
static void add_rise(GString *text, const struct profile *profile, const struct finding *finding)
{
	const double limit = (double)finding->footprint->memory.limit_bytes;
	const double used = profile_has_family(profile) ? (double)profile->total_peak_bytes
	                                                : last_rss_bytes(finding->footprint);
	g_autofree char *rate = rate_text(finding->bytes_per_s);
	g_string_append_printf(text, " rose steadily, by %s.", rate);
	if (limit > used && !process_has_died(finding->process))
		g_string_append_printf(
		        text, " At that rate its cgroup's limit of %s is at most %s away.",
		        AS_BYTES(limit),
		        AS_TIME((limit - used) / finding->bytes_per_s * NS_PER_SECOND));
}

static char *subject_text(const struct profile *profile, const struct finding *finding)
{
	if (!profile_has_family(profile) || !finding->process)
		return g_strdup("");
	g_autofree char *others = finding->processes > 1
	                                  ? g_strdup_printf(" and %u more", finding->processes - 1)
	                                  : NULL;
	return g_strdup_printf(" of %s (pid %" PRIu64 "%s)", base_name(finding->process->exe),
	                       finding->process->pid, others ? others : "");
}

static char *memory_text(const struct profile *profile, const struct finding *finding)
{
	const struct short_text cost = human(UNIT_BYTES, finding->cost);
	const struct short_text peak =
	        human(UNIT_BYTES, (double)finding->footprint->memory.rss_bytes);
	g_autofree char *whose = subject_text(profile, finding);
	GString *text = g_string_new(NULL);
	if (finding->bytes_per_s > 0) {
		g_string_printf(text, "The memory%s", whose);
		add_rise(text, profile, finding);
		g_string_append_c(text, ' ');
		*whose = '\0';
	}
	if (finding->cause == CAUSE_GROWTH)
		g_string_append_printf(text, "That makes %s so far.", cost.text);
	else if (finding->cause == CAUSE_PEAK && process_has_died(finding->process) &&
	         last_rss_bytes(finding->footprint) >
	                 (double)finding->footprint->memory.rss_bytes - finding->cost / 2)
		g_string_append_printf(
		        text,
		        "The memory%s rose to %s, and %s of that came shortly before the end.",
		        whose, peak.text, cost.text);
	else if (finding->cause == CAUSE_PEAK)
		g_string_append_printf(
		        text,
		        "The memory%s peaked at %s, and %s of that was in use only for a while.",
		        whose, peak.text, cost.text);
	else if (finding->cause == CAUSE_COPIES)
		g_string_append_printf(text,
		                       "After fork, %u process%s wrote to shared memory and so "
		                       "copied %s of it, of %s in all.",
		                       finding->processes, finding->processes > 1 ? "es" : "",
		                       cost.text, AS_BYTES(profile->total_peak_bytes));
	else if (finding->cause == CAUSE_HUGE_PAGES)
		g_string_append_printf(text,
		                       "Huge pages inflate the memory%s: about %s of %s resident "
		                       "was never written to.",
		                       whose, cost.text, peak.text);
	else if (finding->cause == CAUSE_UNEXPLAINED)
		g_string_append_printf(text,
		                       "wallprof cannot say whose %s%s is. It may have been mapped "
		                       "by raw system calls, or before wallprof was there.",
		                       cost.text, whose);
	else if (finding->cause == CAUSE_MAPPED)
		g_string_append_printf(text,
		                       "Of %s resident%s, %s did not come from malloc: the "
		                       "program, or an allocator of its own, mapped it.",
		                       peak.text, whose, cost.text);
	else
		g_string_append_printf(
		        text, "Of %s resident%s, the allocator holds %s that is not in use, %s.",
		        AS_BYTES(worse_split(profile, finding->footprint)->rss_bytes), whose,
		        cost.text, held_text(profile, finding));
	return g_string_free(text, false);
}

char *evidence_text(const struct profile *profile, const struct finding *finding)
{
	return (finding->cause < CAUSE_GROWTH ? time_text : memory_text)(profile, finding);
}

/* The words follow the name of the site. */
static const char *change_at_site(const struct finding *finding)
{
	static const char *const of_growth[SITE_KINDS] = {
	        [SITE_HEAP] = "keeps what it allocates: free it, or put a limit on the cache, "
	                      "queue or list",
	        [SITE_MMAP] = "keeps memory that was mapped for it: unmap or free it, or put a "
	                      "limit on what fills it",
	        [SITE_SHARED] = "keeps the shared memory that it maps: unmap or detach it",
	        [SITE_STACK] = "starts threads whose stacks stay: join or detach them, or limit "
	                       "their number",
	        [SITE_PYTHON] =
	                "keeps the objects that it makes: put a limit on the cache, queue or list"};
	if (finding->site.trims)
		return "calls malloc_trim or its like, which causes this: call it far less often";
	if (finding->remedy == REMEDY_RESERVE)
		return "grows a buffer in steps: reserve its final size once, outside any loop";
	if (finding->remedy == REMEDY_REUSE)
		return "frees its blocks and soon allocates them again: keep them, or move it out "
		       "of the loop";
	if (finding->cause == CAUSE_COPIES && finding->site.kind == SITE_PYTHON)
		return "made most of it, and Python writes to objects to count and collect them: "
		       "call gc.freeze() before the fork, or keep the data in arrays";
	if (finding->cause == CAUSE_COPIES)
		return "allocated most of it: keep what is written apart from what is only read";
	if (finding->remedy == REMEDY_GROUP)
		return "makes the long-lived blocks: allocate them together, or copy them once the "
		       "rest are freed";
	if (finding->remedy == REMEDY_BOUND)
		return finding->cause == CAUSE_GROWTH ? of_growth[finding->site.kind]
		                                      : "holds it all at once: work in pieces, or "
		                                        "put a limit on the queue";
	return NULL;
}

char *remedy_text(const struct finding *finding, size_t widest_name)
{
	GString *text = g_string_new(NULL);
	const struct estimate gain =
	        finding->gain_ns.known ? finding->gain_ns : finding->gain_bytes;
	const char *change = change_at_site(finding);
	g_autofree char *site =
	        finding->site.label ? shortened_name(finding->site.label, widest_name) : NULL;
	if (finding->remedy == REMEDY_SETTING)
		g_string_printf(text, "Try the setting \"%s\".", finding->setting->label);
	else if (site && change)
		g_string_printf(text, "%s %s.", site, change);
	else if (finding->cause == CAUSE_HUGE_PAGES)
		g_string_assign(text, "Turn them off with prctl(PR_SET_THP_DISABLE), or "
		                      "madvise(MADV_NOHUGEPAGE) on sparse blocks.");
	else if (finding->is_in_arenas)
		g_string_assign(text,
		                "It is in Python's small objects, whose lines were not measured.");
	else if (site && is_held(finding->cause) && !finding->is_in_pools)
		g_string_printf(text, "%s had %.0f%% of the heap at its peak.", site,
		                100 * finding->site.share);
	else if (site)
		g_string_printf(text, "%s has %.0f%% of it.", site, 100 * finding->site.share);
	if (gain.known)
		g_string_append_printf(
		        text, " That would save about %s%s.",
		        human(finding->gain_ns.known ? UNIT_NS : UNIT_BYTES, gain.value).text,
		        gain.value > 1.1 * finding->cost ? ", with the site's other costs" : "");
	g_autofree char *rival =
	        finding->rival ? shortened_name(finding->rival, widest_name) : NULL;
	if (rival)
		g_string_append_printf(
		        text, " Python recycles dicts, lists and tuples, so the keeper may be %s.",
		        rival);
	if (finding->setting && finding->remedy != REMEDY_SETTING)
		g_string_append_printf(text, " The setting \"%s\" also helps.",
		                       finding->setting->label);
	if (finding->setting)
		g_string_append_printf(text, " Its price is %s.", finding->setting->price);
	return g_strchug(g_string_free(text, false));
}

char *advice_text(const struct profile *profile, const struct finding *finding)
{
	enum { WIDEST_NAME = 120 };
	g_autofree char *evidence = evidence_text(profile, finding),
	                *remedy = remedy_text(finding, WIDEST_NAME);
	return g_strconcat(evidence, *remedy ? " " : "", remedy, NULL);
}

char *no_advice_text(const struct profile *profile)
{
	/* Beside a large share, the sentence needs its reason. */
	const double large_share = 0.25;
	const bool has_seen_all = !profile->blind_spot && profile->largest->memory.end.rss_bytes;
	return g_strconcat("No problem with the allocator was found",
	                   has_seen_all ? "" : " in what was measured",
	                   profile->headline.share.value >= large_share
	                           ? ": no one cause is worth a change."
	                           : ".",
	                   NULL);
}

char *death_text(const struct footprint *footprint)
{
	const struct log_memory *memory = &footprint->memory;
	const double per_s = footprint_last_rise_per_s(footprint);
	g_autofree char *rate = per_s > 0 ? rate_text(per_s) : NULL;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s (pid %" PRIu64 ") was killed or crashed",
	                base_name(footprint->process->exe), footprint->process->pid);
	if (memory->rss_bytes)
		g_string_append_printf(text, ". When last seen it had %s resident",
		                       AS_BYTES(last_rss_bytes(footprint)));
	g_string_append_printf(text, "%s%s.", rate ? ", rising by " : "", rate ? rate : "");
	if (memory->limit_bytes)
		g_string_append_printf(text, " Its cgroup's limit was %s",
		                       AS_BYTES(memory->limit_bytes));
	if (memory->limit_bytes && memory->oom_kills.present)
		g_string_append_printf(text, ", and it counted %" PRId64 " OOM kill%s meanwhile",
		                       memory->oom_kills.value,
		                       memory->oom_kills.value == 1 ? "" : "s");
	return g_string_free(g_string_append(text, memory->limit_bytes ? "." : ""), false);
}

char *advice_setting(const struct finding *finding)
{
	if (!finding->setting)
		return NULL;
	g_auto(GStrv) assignments = setting_assignments(finding->setting, finding->process);
	GString *text = g_string_new(NULL);
	for (char **assignment = assignments; *assignment; assignment++) {
		const char *value = strchr(*assignment, '=') + 1;
		g_autofree char *word = shell_word(value, true);
		g_string_append_printf(text, "%s%.*s%s", text->len ? " " : "",
		                       (int)(value - *assignment), *assignment, word);
	}
	return g_string_free(text, false);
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
	const enum site_measure measure = measure_of_cause(profile, finding);
	/* A run from the start sees the owners that a window has missed. */
	if ((finding->is_in_arenas || finding->cause == CAUSE_UNEXPLAINED) &&
	    !finding->footprint->memory.end.rss_bytes && finding->footprint->memory.is_window)
		return command_of(program_invocation_name, "run --", NULL, false, width);
	/* An allocator that is left alone shows at least the sites of its mappings. */
	if (profile->requests_are_unseen && !finding->site.label)
		return command_of(program_invocation_name, "run --no-routing --", subject->command,
		                  false, width);
	if (finding->cause == CAUSE_UNEXPLAINED ||
	    (finding->cause == CAUSE_GROWTH && !finding->site.label))
		return command_of("perf", "record -g -e page-faults --", subject->command, false,
		                  width);
	if (finding->cause == CAUSE_GROWTH)
		return command_on_logs("sites --sort growth", subject, width);
	if (measure == SITE_PINNED)
		return command_on_logs("sites --sort pinned", subject, width);
	if (measure == HELD_AT_PEAK && finding->cause != CAUSE_HUGE_PAGES)
		return command_on_logs("sites --sort resident", subject, width);
	if (finding->site.trims || (measure == SITE_COST && finding->site.kind != SITE_HEAP))
		return command_on_logs("sites --view bottom-up", subject, width);
	return command_of(program_invocation_name,
	                  measure == SITE_COST ? "allocators --tune --"
	                                       : "allocators --tune --aim memory --",
	                  subject->command, false, width);
}
