#include "advice/causes.h"

#include "profile/memory.h"
#include "profile/trend.h"

#include <math.h>

/* A smaller cost is not worth a change, whatever its share. */
static const double least_bytes = 16 << 20, least_share = 0.25;

static struct finding finding_of(const struct footprint *footprint, enum cause cause, double bytes)
{
	return (struct finding){
	        .cause = cause,
	        .cost = bytes,
	        .share = fmin(bytes / fmax(bytes_with_swap(&footprint->memory), 1), 1),
	        .process = footprint->process,
	        .footprint = footprint,
	        .processes = 1};
}

static struct finding *find_cause(const GArray *findings, enum cause cause)
{
	EACH_VALUE (struct finding, finding, findings)
		if (finding->cause == cause)
			return finding;
	return NULL;
}

/* The worst process stands for all that have the same cause. */
static void add(GArray *findings, struct finding finding)
{
	struct finding *rival = find_cause(findings, finding.cause);
	if (!rival) {
		g_array_append_val(findings, finding);
		return;
	}
	finding.processes = ++rival->processes;
	const bool rises = finding.bytes_per_s > 0, rival_rises = rival->bytes_per_s > 0;
	if (rises != rival_rises ? rises : finding.cost > rival->cost)
		*rival = finding;
}

static bool is_large(const struct profile *profile, double bytes)
{
	return bytes >= fmax(least_bytes, least_share * (double)profile->largest->memory.rss_bytes);
}

/* At the peak, room that the live heap filled at some other moment was not wasted. */
static struct estimate wasted_at(const struct profile *profile, const struct footprint *footprint,
                                 const struct log_split *split)
{
	struct rss_parts parts = rss_parts_of(profile, split);
	const double heap_peak = footprint->process && !footprint->memory.is_window
	                                 ? footprint->process->heap_peak.sum
	                                 : profile->heap_peak.sum;
	const double filled =
	        split == &footprint->memory.peak ? fmax(heap_peak - parts.live.value, 0) : 0;
	parts.held.value = fmax(parts.held.value - filled, 0);
	parts.held.low -= filled;
	return parts.held;
}

const struct log_split *worse_split(const struct profile *profile,
                                    const struct footprint *footprint)
{
	const struct log_split *peak = &footprint->memory.peak, *end = &footprint->memory.end;
	return wasted_at(profile, footprint, peak).value + (double)peak->mapped_bytes >
	                       wasted_at(profile, footprint, end).value + (double)end->mapped_bytes
	               ? peak
	               : end;
}

static bool is_in_pools(const struct log_split *split, double held)
{
	return (double)split->pool_free_bytes > held / 2;
}

static enum cause kind_of_held(const struct log_memory *memory, const struct log_split *split,
                               double held)
{
	if (is_in_pools(split, held))
		return CAUSE_HELD_IN_GAPS;
	if ((double)memory->top_bytes >= held / 2)
		return CAUSE_HELD_AT_TOP;
	/* With one thread beside the main one, fewer arenas would change little. */
	if (memory->threads > 2 && split->arena_bytes >= split->allocator_bytes / 2 &&
	    (double)memory->arena_top_bytes < held / 2)
		return CAUSE_HELD_IN_ARENAS;
	return (double)(memory->top_bytes + memory->arena_top_bytes) >= held / 2
	               ? CAUSE_HELD_AT_TOP
	               : CAUSE_HELD_IN_GAPS;
}

double widely_pinned_bytes(const struct profile *profile)
{
	const double several_blocks = 16;
	double sum = 0;
	EACH (const struct site, site, profile->sites) {
		const double blocks = site->measures[SITE_LIVE_BLOCKS].sum;
		/* A site with none left pinned during the run, and a shutdown has freed its blocks.
		 */
		if (blocks >= several_blocks || blocks < 0.5)
			sum += site->measures[SITE_PINNED].sum;
	}
	return sum;
}

/* Returns the most that blocks held late in the run. A history has floors, so the mean of the
 * blocks that came and went is added. */
static double late_live_bytes(const struct footprint *footprint, size_t from)
{
	double blocks[TREND_POINTS], late = 0, passing = 0;
	resample(footprint->owners, LEVEL_BLOCKS, (double)footprint->memory.wall_ns, blocks);
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		passing += holding->site->kind == SITE_HEAP
		                   ? fmin(holding->mean_bytes, holding->peak_bytes)
		                   : 0;
	for (size_t i = 0; i < TREND_POINTS; i++) {
		passing -= blocks[i] / TREND_POINTS;
		late = i >= from ? fmax(late, blocks[i]) : 0;
	}
	return late + fmax(passing, 0);
}

/* A program that frees its data just before it exits leaves its heap held, and that costs
 * nothing. By default glibc keeps up to `usual_top_bytes` free at the top. */
static bool is_teardown(const struct profile *profile, const struct footprint *footprint,
                        const struct rss_parts *parts)
{
	const uint64_t usual_top_bytes = 64 << 20;
	const double held = parts->held.value, wall_ns = (double)footprint->memory.wall_ns;
	const bool was_held_for_long = footprint->owners->len && wall_ns >= SHORTEST_LIFE_NS / 2 &&
	                               late_live_bytes(footprint, TREND_POINTS * 3 / 4) < held / 4;
	const bool was_all_freed =
	        parts->live.value < held / 50 && profile->heap_peak.sum > held / 2;
	const bool was_live_to_the_end =
	        wall_ns >= SHORTEST_LIFE_NS &&
	        late_live_bytes(footprint, TREND_POINTS * 13 / 16) > parts->live.value + held / 3;
	return (was_all_freed || was_live_to_the_end) && !was_held_for_long &&
	       footprint->memory.top_bytes <= usual_top_bytes &&
	       widely_pinned_bytes(profile) < held / 4;
}

/* A heap that a short job builds at full speed is its data. So is one that is freed but for a few
 * survivors, whose lasting cost is what they pin. */
static bool is_loading(const struct profile *profile, const struct footprint *footprint,
                       double bytes)
{
	const double longest_load_ns = 3e9, wall_ns = (double)footprint->memory.wall_ns;
	if (footprint->memory.is_window || process_has_died(footprint->process))
		return false;
	double kept = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		kept += holding->bytes_per_s > 0 ? holding->end_bytes : 0;
	const double allocating_ns = profile->headline.time.value + profile->probe_ns;
	return (wall_ns < longest_load_ns && allocating_ns > wall_ns / 3 &&
	        allocating_ns > (double)profile->cpu_ns / 2) ||
	       (footprint->blocks.is_steady && footprint->holdings->len && kept < bytes / 4 &&
	        widely_pinned_bytes(profile) > bytes / 4);
}

static bool has_filled(const struct holding *holding, double asked_bytes)
{
	return asked_bytes >= 0.9 * holding->peak_bytes &&
	       holding->peak_bytes >= 0.75 * asked_bytes;
}

/* A site that has filled its blocks, and gets no more, can grow no further. Its mean is too low if
 * they came late, and its peak is too high if other processes have the site too. */
static bool is_full(const struct footprint *footprint, const struct holding *holding)
{
	const struct weighted *measures = holding->site->measures;
	return !footprint->memory.is_window && !process_has_died(footprint->process) &&
	       measures[SITE_GROWTH].sum < holding->peak_bytes / 10 &&
	       (has_filled(holding, holding->mean_bytes) ||
	        has_filled(holding, measures[SITE_PEAK].sum));
}

/* Tells whether the owners' rise is that of single large steps, or of blocks that are now full. */
static bool has_stopped(const struct footprint *footprint, double owned_per_s)
{
	double per_s = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		if (!is_full(footprint, holding))
			per_s += fmax(holding->bytes_per_s, 0);
	return footprint->holdings->len && per_s < owned_per_s / 50;
}

/* A worker's RSS rises as it comes to use the shared memory of its family, whose size is fixed. */
static bool is_joining_shared_memory(const struct footprint *footprint, const struct trend *trend)
{
	double own_per_s = 0, shared_per_s = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings) {
		if (holding->site->inherited && holding->site->kind == SITE_SHARED)
			shared_per_s += holding->bytes_per_s;
		else
			own_per_s += fmax(holding->bytes_per_s, 0);
	}
	return shared_per_s > own_per_s && own_per_s < trend->per_s / 3;
}

/* A rise need not have begun with the run, so it is no more than the sites that grow have held. */
static double most_grown_bytes(const struct footprint *footprint)
{
	double bytes = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		bytes += holding->bytes_per_s > 0 ? fmax(holding->peak_bytes, holding->end_bytes)
		                                  : 0;
	return bytes;
}

/* Returns whether it found any. Growth that no site has is the allocator's, or else unexplained. */
static bool find_growth(GArray *findings, const struct profile *profile,
                        const struct footprint *footprint)
{
	const struct log_memory *memory = &footprint->memory;
	const struct trend *trend = footprint_growth(footprint);
	if (!trend)
		return false;
	const double bytes = trend->rise * (memory->is_window ? 1 : 2);
	if (bytes < least_bytes / (memory->is_window ? 4 : 2) ||
	    is_loading(profile, footprint, bytes) || is_joining_shared_memory(footprint, trend))
		return false;
	const struct rss_parts end = rss_parts_of(profile, &memory->end);
	const double owned_per_s =
	        fmax(footprint->blocks.per_s, 0) + fmax(footprint->mappings.per_s, 0);
	if (owned_per_s >= trend->per_s / 3 && has_stopped(footprint, owned_per_s))
		return false;
	enum cause cause = CAUSE_GROWTH;
	if (owned_per_s < trend->per_s / 3 && end.held.value >= bytes / 2)
		cause = is_teardown(profile, footprint, &end)
		                ? CAUSE_GROWTH
		                : kind_of_held(memory, &memory->end, end.held.value);
	else if (owned_per_s < trend->per_s / 3 && (!end.known || end.unexplained >= bytes / 2))
		cause = CAUSE_UNEXPLAINED;
	struct finding finding = finding_of(footprint, cause,
	                                    cause == CAUSE_GROWTH || cause == CAUSE_UNEXPLAINED
	                                            ? fmin(bytes, bytes_with_swap(memory))
	                                            : end.held.value);
	if (owned_per_s >= trend->per_s / 3 && footprint->holdings->len)
		finding.cost = fmin(finding.cost, fmax(most_grown_bytes(footprint), trend->rise));
	finding.bytes_per_s = trend->per_s;
	finding.is_in_pools =
	        cause == CAUSE_HELD_IN_GAPS && is_in_pools(&memory->end, end.held.value);
	add(findings, finding);
	return true;
}

/* Returns the mean bytes of the sites that come and go, and happened to hold nothing at the peak.
 */
static double bytes_in_turn(const struct footprint *footprint)
{
	double bytes = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		if (holding->peak_bytes < holding->mean_bytes / 2 &&
		    holding->site->kind == SITE_HEAP &&
		    holding->site->measures[SITE_BYTES].sum > 3 * holding->mean_bytes)
			bytes += holding->mean_bytes;
	return bytes;
}

/* Returns the bytes of the peak. A process that died of one has not seen it pass. */
static double find_peak(GArray *findings, const struct profile *profile,
                        const struct footprint *footprint)
{
	const bool is_dead = process_has_died(footprint->process);
	struct holding brief = {.mean_bytes = bytes_in_turn(footprint)};
	EACH_VALUE (const struct holding, holding, footprint->holdings) {
		if (holding_is_brief(holding) &&
		    (is_dead || holding->end_bytes < holding->peak_bytes / 2)) {
			brief.peak_bytes += holding->peak_bytes;
			brief.mean_bytes += holding->mean_bytes;
		}
	}
	const double bytes = brief.peak_bytes;
	if (!holding_is_brief(&brief) ||
	    bytes < fmax(2 * least_bytes, (double)footprint->memory.rss_bytes / 2) ||
	    !is_large(profile, bytes) ||
	    ((double)footprint->memory.wall_ns < SHORTEST_LIFE_NS && !is_dead))
		return 0;
	add(findings, finding_of(footprint, CAUSE_PEAK, bytes));
	return bytes;
}

static void find_in_process(GArray *findings, const struct profile *profile,
                            const struct footprint *footprint)
{
	const struct log_memory *memory = &footprint->memory;
	if (find_growth(findings, profile, footprint))
		return;
	if (is_large(profile, (double)memory->blank_bytes)) {
		add(findings, finding_of(footprint, CAUSE_HUGE_PAGES, (double)memory->blank_bytes));
		return;
	}
	const struct log_split *split = worse_split(profile, footprint);
	const struct rss_parts parts = rss_parts_of(profile, split);
	const struct estimate wasted = wasted_at(profile, footprint, split);
	/* A child of fork has its parent's memory, which is the parent's finding. */
	const double inherited = (double)memory->common_bytes + (double)memory->copied_bytes;
	const bool is_held = wasted.low >= least_bytes &&
	                     is_large(profile, wasted.value - inherited) &&
	                     !is_teardown(profile, footprint, &parts);
	struct finding held =
	        finding_of(footprint, kind_of_held(memory, split, parts.held.value), wasted.value);
	held.is_in_pools = is_in_pools(split, parts.held.value);
	if (is_held)
		add(findings, held);
	const guint before = findings->len;
	const double peak_bytes = find_peak(findings, profile, footprint);
	/* A peak that the allocator never gave back costs for the rest of the run, so that comes
	 * first. */
	if (is_held && findings->len > before && parts.rss >= 0.9 * (double)memory->rss_bytes) {
		struct finding *const peak = &g_array_index(findings, struct finding, before);
		peak->share = fmin(peak->share, 0.99 * held.share);
	}
	if (peak_bytes == 0 &&
	    is_large(profile, parts.mapped - (double)split->shared_bytes - inherited))
		add(findings, finding_of(footprint, CAUSE_MAPPED, parts.mapped));
	const double unexplained = fmax(rss_parts_of(profile, &memory->peak).unexplained,
	                                rss_parts_of(profile, &memory->end).unexplained);
	/* A peak that no census saw has no owner at all. */
	const double unseen =
	        memory->end.static_bytes && !memory->peak.rss_bytes &&
	                        !process_has_died(footprint->process)
	                ? (double)rise_between(memory->end.rss_bytes, memory->rss_bytes)
	                : 0;
	if (is_large(profile, fmax(unexplained, unseen - peak_bytes) - inherited))
		add(findings, finding_of(footprint, CAUSE_UNEXPLAINED, fmax(unexplained, unseen)));
}

/* A copy costs only while the parent, or another child, still has the original. */
static void find_copies(GArray *findings, const struct profile *profile)
{
	const struct footprint *worst = NULL;
	double copied = 0;
	guint count = 0;
	EACH (const struct footprint, footprint, profile->footprints) {
		const uint64_t bytes = footprint->memory.copied_bytes;
		if ((double)bytes < least_bytes / 2)
			continue;
		copied += (double)bytes;
		count++;
		worst = !worst || bytes > worst->memory.copied_bytes ? footprint : worst;
	}
	const double total = (double)profile->total_peak_bytes;
	copied = fmin(copied, total - (double)profile->largest->memory.rss_bytes);
	if (!worst || copied < fmax(least_bytes, least_share * total))
		return;
	struct finding finding = finding_of(worst, CAUSE_COPIES, copied);
	finding.share = copied / total;
	finding.processes = count;
	add(findings, finding);
}

void find_memory_causes(GArray *findings, const struct profile *profile)
{
	EACH (const struct footprint, footprint, profile->footprints)
		if (bytes_with_swap(&footprint->memory) >= least_bytes / 4)
			find_in_process(findings, profile, footprint);
	find_copies(findings, profile);
}
