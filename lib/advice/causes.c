#include "advice/causes.h"

#include "profile/headline.h"
#include "profile/memory.h"

#include <math.h>

const char *const cause_names[] = {
        [CAUSE_REFAULTS] = "refaults",       [CAUSE_FIRST_TOUCH] = "first-touch",
        [CAUSE_SMALL_CALLS] = "small-calls", [CAUSE_STALLS] = "stalls",
        [CAUSE_CONTENTION] = "contention",   [CAUSE_SLOW_CALLS] = "slow-calls",
        [CAUSE_GROWTH] = "growth",           [CAUSE_HELD_AT_TOP] = "held",
        [CAUSE_HELD_IN_ARENAS] = "held",     [CAUSE_HELD_IN_GAPS] = "held",
        [CAUSE_MAPPED] = "mapped",           [CAUSE_HUGE_PAGES] = "huge-pages"};

/* A smaller cost is not worth a change, whatever its share. */
static const double least_ns = 20e6, least_bytes = 16 << 20;
static const double least_time_share = 0.1, least_memory_share = 0.25;

static void add_time(GArray *findings, const struct profile *profile, enum cause cause, double ns,
                     double least_share)
{
	const struct headline *headline = &profile->headline;
	/* A program that mostly sleeps gains little, even if the allocator is most of its work. */
	const double whole_ns = fmax(headline->working_ns, (double)headline->elapsed_ns);
	const struct finding finding = {.cause = cause, .cost = ns, .share = ns / whole_ns};
	if (ns >= least_ns && ns >= least_share * headline->working_ns)
		g_array_append_val(findings, finding);
}

/* Slow calls hold the faults that are taken inside the allocator, and its system calls. */
static void find_faults(GArray *findings, const struct profile *profile, double slow_ns)
{
	const struct headline *headline = &profile->headline;
	const double repeated =
	        (double)profile->touch.repeated_faults / fmax((double)headline->minor_faults, 1);
	const double small_pages_ns = headline->first_touch.value - (double)profile->touch.huge_ns;
	const double inside_ns =
	        CLAMP((double)headline->system_ns - headline->first_touch.value, 0, slow_ns);
	const double faults_ns = small_pages_ns + inside_ns;
	add_time(findings, profile, CAUSE_REFAULTS, faults_ns * repeated, least_time_share);
	/* Each fault that is not repeated is worth no more than the kernel's time for it. */
	const double slowest_fault_ns = 20e3;
	const double once =
	        (double)rise_between(profile->touch.repeated_faults, headline->minor_faults);
	add_time(findings, profile, CAUSE_FIRST_TOUCH,
	         fmin(faults_ns * (1 - repeated), once * slowest_fault_ns), least_time_share);
}

static double cost_of(const GArray *findings, enum cause cause)
{
	EACH_VALUE (const struct finding, finding, findings)
		if (finding->cause == cause)
			return finding->cost;
	return 0;
}

/* Returns the time in calls that are not cheap. Timed samples give its share, and whatever ticks
 * find beyond those samples is in rare calls, which are long. */
static double slow_calls_ns(const struct profile *profile)
{
	const struct allocator_time *time = &profile->allocator;
	const double share =
	        fmin((double)profile->observation.slow_ns / fmax(time->weighted_ns, 1), 1);
	return time->best.value - fmin(time->best.value, time->sampled.high) * (1 - share);
}

static void find_time(GArray *findings, const struct profile *profile)
{
	const double long_stall_ns = 5e6, many_calls = 1e5;
	const struct log_thread *threads = &profile->observation;
	const double slow_ns = slow_calls_ns(profile), blocked_ns = (double)threads->blocked_ns;
	const bool is_contended = profile->threads > profile->processes->len && blocked_ns > 0;
	find_faults(findings, profile, is_contended ? fmax(slow_ns - 2 * blocked_ns, 0) : slow_ns);
	if ((double)profile->allocations >= many_calls)
		add_time(findings, profile, CAUSE_SMALL_CALLS,
		         profile->allocator.best.value - slow_ns, least_time_share);
	if (is_contended)
		add_time(findings, profile, CAUSE_CONTENTION, blocked_ns, least_time_share / 2);
	/* One long pause matters at a smaller share than a steady cost does. */
	const struct stall *slowest = profile->stalls->len ? (void *)profile->stalls->data : NULL;
	/* Mapping and unmapping large blocks is slow, and belongs to the refaults that follow. */
	if (slowest && (double)slowest->line.duration_ns >= long_stall_ns &&
	    !(slowest->line.bytes >= HUGE_FROM_BYTES &&
	      cost_of(findings, CAUSE_REFAULTS) > (double)threads->stalled_ns))
		add_time(findings, profile, CAUSE_STALLS, (double)threads->stalled_ns - blocked_ns,
		         least_time_share / 2);
	/* Each of the causes above explains slow calls better. */
	if (!findings->len)
		add_time(findings, profile, CAUSE_SLOW_CALLS, slow_ns, least_time_share);
}

static void add_memory(GArray *findings, enum cause cause, struct estimate bytes, double rss)
{
	const struct finding finding = {
	        .cause = cause, .cost = bytes.value, .share = bytes.value / rss};
	/* Steady growth from nothing adds only half of the heap in the second half of a run. */
	const double least_share =
	        cause == CAUSE_GROWTH ? least_memory_share / 4 : least_memory_share;
	if (bytes.known && bytes.low >= least_bytes && finding.share >= least_share)
		g_array_append_val(findings, finding);
}

/* At the peak, room that the live heap filled at some other moment was not wasted. */
static struct estimate wasted_at(const struct profile *profile, const struct log_split *split)
{
	struct rss_parts parts = rss_parts_of(profile, split);
	const double filled = split == &profile->memory.peak
	                              ? fmax(profile->heap_peak.sum - parts.live.value, 0)
	                              : 0;
	parts.held.value = fmax(parts.held.value - filled, 0);
	parts.held.low -= filled;
	return parts.held;
}

const struct log_split *worse_split(const struct profile *profile)
{
	const struct log_split *peak = &profile->memory.peak, *end = &profile->memory.end;
	return wasted_at(profile, peak).value + (double)peak->mapped_bytes >
	                       wasted_at(profile, end).value + (double)end->mapped_bytes
	               ? peak
	               : end;
}

static enum cause kind_of_held(const struct log_memory *memory, const struct log_split *split,
                               double held)
{
	if ((double)memory->top_bytes >= held / 2)
		return CAUSE_HELD_AT_TOP;
	/* With one thread beside the main one, fewer arenas would change little. */
	if (memory->threads > 2 && split->arena_bytes >= split->allocator_bytes / 2)
		return CAUSE_HELD_IN_ARENAS;
	return CAUSE_HELD_IN_GAPS;
}

double widely_pinned_bytes(const struct profile *profile)
{
	const double several_blocks = 16;
	double sum = 0;
	EACH (const struct site, site, profile->sites)
		if (site->measures[SITE_LIVE_BLOCKS].sum >= several_blocks)
			sum += site->measures[SITE_PINNED].sum;
	return sum;
}

static bool was_held_for_long(const struct profile *profile, double held)
{
	const GArray *points = profile->timeline;
	if (!points->len)
		return false;
	const struct log_timeline *point =
	        &g_array_index(points, struct log_timeline, points->len * 4 / 5);
	return (double)point->rss_bytes - (double)point->live_bytes.value >= 0.9 * held &&
	       (double)point->live_bytes.value < profile->heap_peak.sum / 4;
}

/* A program that frees everything just before it exits leaves its heap held, and that costs
 * nothing. */
static bool is_teardown(const struct profile *profile, const struct rss_parts *parts)
{
	/* By default glibc keeps up to this much free at the top. */
	const uint64_t usual_top_bytes = 64 << 20;
	const double held = parts->held.value;
	return parts->live.value < held / 50 && profile->heap_peak.sum > held / 2 &&
	       profile->memory.top_bytes <= usual_top_bytes &&
	       widely_pinned_bytes(profile) < held / 4 && !was_held_for_long(profile, held);
}

/* One step, early or late in the second half, is not a trend. */
static bool is_rising(const struct log_memory *memory)
{
	const double shortest_trend_ns = 200e6, recent = (double)memory->recent_growth_bytes;
	return (double)memory->wall_ns >= shortest_trend_ns && recent > 0.1 * memory->growth.sum &&
	       recent < 0.9 * memory->growth.sum;
}

static void find_memory(GArray *findings, const struct profile *profile)
{
	const struct log_memory *memory = &profile->memory;
	const struct log_split *split = worse_split(profile);
	const struct rss_parts parts = rss_parts_of(profile, split);
	if (is_rising(memory))
		add_memory(findings, CAUSE_GROWTH, growth_estimate(profile, memory->growth),
		           fmax((double)memory->rss_bytes, memory->growth.sum));
	if (!parts.known)
		return;
	if (!is_teardown(profile, &parts))
		add_memory(findings, kind_of_held(memory, split, parts.held.value),
		           wasted_at(profile, split), (double)memory->rss_bytes);
	add_memory(findings, CAUSE_MAPPED, estimate_exact(parts.mapped), (double)memory->rss_bytes);
}

static int larger_share(const void *a, const void *b)
{
	return COMPARE(((const struct finding *)b)->share, ((const struct finding *)a)->share);
}

GArray *profile_findings(const struct profile *profile)
{
	GArray *findings = g_array_new(false, false, sizeof(struct finding));
	if (profile->headline.share.known)
		find_time(findings, profile);
	find_memory(findings, profile);
	g_array_sort(findings, larger_share);
	return findings;
}
