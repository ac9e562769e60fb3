#include "formats/headline.h"

#include "cli/units.h"
#include "profile/memory.h"

#include <inttypes.h>
#include <math.h>

char *profile_title(const struct profile *profile)
{
	const struct log_process *process = profile_main_process(profile);
	if (profile->title || !process)
		return g_strdup(profile->title ? profile->title : "headerless log");
	g_autofree char *name = g_path_get_basename(process->exe);
	const guint others = profile_image_count(profile) - 1;
	if (others)
		return g_strdup_printf("%s and %u more process%s", name, others,
		                       others > 1 ? "es" : "");
	if (profile->processes->len > 1)
		return g_strdup_printf("%s, pid %" PRIu64 ", %u windows", name, process->pid,
		                       profile->processes->len);
	return g_strdup_printf("%s, pid %" PRIu64, name, process->pid);
}

char *live_heap_text(const struct profile *profile)
{
	return g_strdup_printf(
	        "%s %s%s",
	        profile->largest->memory.is_window ? "live at the end" : "not freed at exit",
	        human_estimate(UNIT_BYTES, heap_estimate(profile, profile->heap.live)).text,
	        profile_image_count(profile) > 1 ? " (summed over processes)" : "");
}

char *cost_text(const struct profile *profile, struct estimate time)
{
	const struct estimate share = estimate_share(time, profile->headline.working_ns);
	if (!share.known)
		return g_strdup(human_estimate(UNIT_NS, time).text);
	return g_strdup_printf("%s, or %s of working time (likely %s to %s)", AS_TIME(time.value),
	                       AS_PERCENT(share.value), AS_PERCENT(share.low),
	                       AS_PERCENT(share.high));
}

char *headline_sentence(const struct profile *profile)
{
	if (profile->work_is_unseen)
		return g_strdup_printf("The allocator's cost was not measured: %s",
		                       profile->blind_spot);
	if (!profile->allocator.best.known)
		return g_strdup_printf("The time of %s allocations was not measured in this mode",
		                       AS_COUNT(profile->allocations));
	const bool has_faults = profile->headline.share.known;
	g_autofree char *cost =
	        cost_text(profile, has_faults ? profile->headline.time : profile->allocator.best);
	return g_strdup_printf(has_faults ? "The allocator cost %s"
	                                  : "Calls to the allocator cost %s. The page faults that "
	                                    "they caused were not measured",
	                       cost);
}

char *first_touch_text(const struct profile *profile)
{
	const struct headline *headline = &profile->headline;
	if (!headline->first_touch.known)
		return g_strdup("not measured");
	return g_strdup_printf("%s, in %s page faults on first using blocks",
	                       human_estimate(UNIT_NS, headline->first_touch).text,
	                       AS_COUNT(round(headline->touched_pages.value)));
}

char *peak_rss_text(const struct profile *profile)
{
	const struct footprint *largest = profile->largest;
	const struct short_text rss = human(UNIT_BYTES, (double)largest->memory.rss_bytes);
	const double swap_bytes = (double)largest->memory.end.swap_bytes;
	g_autofree char *swap =
	        is_swapped(&largest->memory)
	                ? g_strdup_printf(" (and %s in swap at the end)", AS_BYTES(swap_bytes))
	                : g_strdup("");
	if (!profile_has_family(profile))
		return g_strdup_printf("%s resident%s", rss.text, swap);
	if (!largest->process)
		return g_strdup_printf("%s resident%s in the largest process", rss.text, swap);
	return g_strdup_printf(
	        "%s resident in all at once, and %s%s in the largest (pid %" PRIu64 ")",
	        AS_BYTES(profile->total_peak_bytes), rss.text, swap, largest->process->pid);
}
