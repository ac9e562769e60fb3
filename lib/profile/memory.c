#include "profile/memory.h"

#include "profile/lives.h"
#include "profile/trend.h"

#include <math.h>
#include <string.h>

/* This is the rule of three. Only small blocks escape sampling, and those are resident. */
double unsampled_bytes(const struct profile *profile)
{
	const double bytes = fmin(3 * (double)profile->heap.period_bytes, (double)profile->bytes);
	return fmin(bytes, profile->rss_ceiling_bytes);
}

struct estimate heap_estimate(const struct profile *profile, struct weighted bytes)
{
	struct estimate estimate = estimate_of_weighted(bytes);
	const double ceiling =
	        fmin(estimate.value + profile->rss_ceiling_bytes, (double)profile->bytes);
	estimate.high = fmax(estimate.high, estimate.value + unsampled_bytes(profile));
	estimate.high = fmax(fmin(estimate.high, ceiling), estimate.value);
	estimate.known = profile->has_heap && !profile->heap_is_unseen;
	return estimate;
}

struct estimate growth_estimate(const struct profile *profile, struct weighted growth)
{
	const double margin = Z_95 * sqrt(fmax(growth.variance, 0));
	return (struct estimate){.value = growth.sum,
	                         .low = growth.sum - margin,
	                         .high = growth.sum + margin,
	                         .known = profile->heap.has_growth > 0};
}

struct rss_parts rss_parts_of(const struct profile *profile, const struct log_split *split)
{
	struct rss_parts parts = {.known = split->rss_bytes > 0, .rss = (double)split->rss_bytes};
	parts.file = fmin((double)split->file_bytes, parts.rss);
	const double unseen = profile->requests_are_unseen
	                              ? fmax((double)split->allocator_bytes - split->live.sum, 0)
	                              : 0;
	parts.mapped = fmin((double)split->mapped_bytes + unseen, parts.rss - parts.file);
	const double allocator = fmin((double)split->allocator_bytes - unseen,
	                              parts.rss - parts.file - parts.mapped);
	parts.other = parts.rss - parts.file - allocator - parts.mapped;

	parts.stacks = fmin((double)split->stack_bytes, parts.other);
	/* Older logs do not have the static data, and so cannot tell what is left over. */
	if (split->static_bytes)
		parts.unexplained =
		        fmax(parts.other - parts.stacks - (double)split->static_bytes, 0);

	const struct estimate own = estimate_of_weighted(split->live);
	const double most = fmax(own.high, own.value + unsampled_bytes(profile));
	parts.live = (struct estimate){.value = fmin(round(own.value), allocator),
	                               .low = fmin(own.low, allocator),
	                               .high = fmin(most, allocator),
	                               .known = parts.known && !profile->heap_is_unseen};
	parts.held = (struct estimate){.value = allocator - parts.live.value,
	                               .low = allocator - parts.live.high,
	                               .high = allocator - parts.live.low,
	                               .known = parts.live.known};
	return parts;
}

/* A log without a history has the change over its second half, and over its last part. */
static struct trend trend_of_older_log(const struct log_memory *memory)
{
	const double rise = memory->growth.sum, recent = (double)memory->recent_growth_bytes;
	const double seconds = (double)memory->wall_ns / (memory->is_window ? 1e9 : 2e9);
	return (struct trend){
	        .is_steady =
	                0.1 * rise < recent && recent<0.9 * rise, .rise = rise, .per_s = seconds> 0
	                        ? rise / seconds
	                        : 0,
	        .end = TREND_POINTS - 1};
}

static bool is_brief(const struct footprint *footprint)
{
	const double wall_ns = (double)footprint->memory.wall_ns;
	return wall_ns * (process_has_died(footprint->process) ? 2 : 1) < SHORTEST_LIFE_NS;
}

/* Without an observer, RSS is noted only in calls. A killed process may also have lived on for long
 * after its last. */
bool footprint_has_history(const struct footprint *footprint)
{
	if (footprint->memory.is_window ||
	    (is_brief(footprint) && !process_has_died(footprint->process)))
		return footprint->history->len;
	const struct log_point *first = (const void *)footprint->history->data;
	EACH_VALUE (const struct log_point, point, footprint->history)
		if (point->ns < footprint->memory.wall_ns / 8 * 7 &&
		    memcmp(point->levels, first->levels, sizeof first->levels) != 0)
			return !is_brief(footprint);
	return false;
}

/* In a process that was attached to, new blocks may only be replacing ones that were never seen. */
const struct trend *footprint_growth(const struct footprint *footprint)
{
	if (is_brief(footprint))
		return NULL;
	const struct trend *owned =
	        footprint->blocks.is_steady && (footprint->blocks.rise > footprint->mappings.rise ||
	                                        !footprint->mappings.is_steady)
	                ? &footprint->blocks
	                : &footprint->mappings;
	const bool has_seen_all = footprint->memory.end.rss_bytes || !footprint->memory.is_window;
	if (footprint->rss.is_steady &&
	    !(has_seen_all && owned->is_steady && owned->rise > 2 * footprint->rss.rise))
		return &footprint->rss;
	return owned->is_steady && (has_seen_all || footprint->rss.rise > owned->rise / 2) ? owned
	                                                                                   : NULL;
}

double footprint_last_rise_per_s(const struct footprint *footprint)
{
	enum { LAST = TREND_POINTS - 1, POINTS = LAST / 8 };
	const struct trend *growth = footprint_growth(footprint);
	if (growth || !footprint_has_history(footprint))
		return growth ? growth->per_s : 0;
	const double ns = (double)footprint->memory.wall_ns;
	double rss[TREND_POINTS];
	resample(footprint->history, LEVEL_RSS, ns, rss);
	const double rise = rss[LAST] - rss[LAST - POINTS];
	return rise > bytes_with_swap(&footprint->memory) / 4 ? rise / (ns / 1e9 * POINTS / LAST)
	                                                      : 0;
}

double bytes_with_swap(const struct log_memory *memory)
{
	return (double)memory->rss_bytes + (double)memory->end.swap_bytes;
}

bool is_swapped(const struct log_memory *memory)
{
	return memory->end.swap_bytes > memory->rss_bytes / 10;
}

/* A level that rises and falls in straight lines has a mean of half its peak. */
bool holding_is_brief(const struct holding *holding)
{
	return holding->mean_bytes < 0.6 * holding->peak_bytes;
}

/* The choice between equal peaks must not depend on the order of the logs. */
static bool is_larger(const struct log_memory *a, const struct log_memory *b)
{
	return a->rss_bytes != b->rss_bytes ? a->rss_bytes > b->rss_bytes : a->wall_ns > b->wall_ns;
}

const struct footprint *footprint_parent(const struct profile *profile,
                                         const struct footprint *child)
{
	const struct footprint *parent = NULL;
	EACH (const struct footprint, footprint, profile->footprints)
		if (child->process && footprint->process &&
		    footprint->process->pid == child->process->ppid &&
		    footprint->start_ns < child->start_ns)
			parent = footprint;
	return parent;
}

/* Large blocks go back to the kernel, so their successors' faults are not copies. */
static uint64_t unmapped_bytes(const struct footprint *footprint)
{
	const double least_block_bytes = 1 << 20;
	double bytes = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings) {
		const struct weighted *measures = holding->site->measures;
		if (measures[SITE_BYTES].sum >= least_block_bytes * measures[SITE_ALLOCATIONS].sum)
			bytes += measures[SITE_BYTES].sum - measures[SITE_LIVE].sum;
	}
	return round_unsigned(bytes);
}

/* A child is left alone with a page when its parent writes to it, but also when the parent frees it
 * or ends. So it is a copy only if the parent took a fault for it, and still had as much. */
static void count_parents_copies(const struct profile *profile, struct footprint *child)
{
	const uint64_t least_bytes = 4 << 20, smallest_page = 4096;
	struct log_memory *memory = &child->memory;
	const struct footprint *parent =
	        memory->unshared_bytes >= least_bytes ? footprint_parent(profile, child) : NULL;
	const uint64_t end_ns = parent ? child->start_ns + memory->wall_ns - parent->start_ns : 0;
	if (!parent || end_ns > parent->memory.wall_ns)
		return;
	uint64_t kept = 0;
	EACH_VALUE (const struct log_point, point, parent->history)
		kept = point->ns <= end_ns ? point->levels[LEVEL_RSS] : kept;
	const uint64_t faulted = (uint64_t)parent->process->minor_faults.value * smallest_page;
	const uint64_t faulted_again =
	        rise_between(parent->memory.is_window ? 0 : parent->memory.rss_bytes, faulted);
	const uint64_t apart = MIN(MIN(memory->unshared_bytes, kept), faulted_again);
	memory->common_bytes = rise_between(apart, memory->common_bytes);
	ADD(memory->copied_bytes, MIN(apart, rise_between(unmapped_bytes(parent), faulted_again)));
	memory->unshared_bytes = 0;
}

void footprint_find_trends(struct footprint *footprint)
{
	const struct period period = period_of(footprint);
	footprint->rss = trend_of(footprint->history, LEVEL_RSS, &period);
	footprint->mappings = trend_of(footprint->owners, LEVEL_MAPPINGS, &period);
	footprint->blocks = footprint->owners->len
	                            ? trend_of(footprint->owners, LEVEL_BLOCKS, &period)
	                            : trend_of_older_log(&footprint->memory);
}

void memory_estimate(struct profile *profile)
{
	EACH (struct footprint, footprint, profile->footprints) {
		footprint_find_trends(footprint);
		count_parents_copies(profile, footprint);
		if (is_larger(&footprint->memory, &profile->largest->memory))
			profile->largest = footprint;
	}
	profile->total_peak_bytes = lives_total_peak(profile);
}
