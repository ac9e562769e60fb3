/* Writes the sites and their sums: wall.heap, wall.touch, wall.size and wall.site. */
#include "record/render.h"

#include "record/history.h"
#include "record/levels.h"

/* Faults are system time. The kernel samples that at each tick, so the bound has some slack. */
static double most_fault_ns(struct record_usage usage)
{
	const double system_ns = (double)usage.system_ns, tick_ns = 10e6;
	const double most_ns = system_ns + 2 * __builtin_sqrt(system_ns * tick_ns) + 2 * tick_ns;
	return LESSER(most_ns, GREATER((double)usage.cpu_ns, 2 * tick_ns));
}

/* The line's times are still costs. */
static struct log_touch touch_line(const struct rendering *r, const struct record_touch *touch)
{
	const uint64_t page = r->identity->page_bytes;
	return (struct log_touch){
	        .pages = touch->heap.pages,
	        .time = touch->heap.cost,
	        .mapped_pages = touch->mapped.pages,
	        .mapped_time = touch->mapped.cost,
	        .huge_ns = round_unsigned(touch->heap.huge_cost),
	        .huge_bytes = round_unsigned(touch->heap.huge_pages + touch->mapped.huge_pages) *
	                      pages_per_huge_page(page) * page};
}

static double unchecked_pages(struct rendering *r)
{
	const struct record_touch *touch = &r->view.record->touch;
	double pages = 0;
	RECORD_EACH (const struct record_extent, extent, &r->view,
	             touch->is_settled ? 0 : touch->extents, next) {
		const struct record_site *site = record_at(&r->view, extent->site, sizeof *site);
		if (extent->serial && site && site->kind == SITE_HEAP)
			pages += (double)extent->absent.count / extent->chance;
	}
	return pages;
}

/* Returns the bytes that were freed, unmapped or dropped. No others can be faulted in again,
 * whereas a read of a fresh page, and a write after a fork, are faults that add nothing to RSS. */
static uint64_t released_bytes(struct rendering *r)
{
	const struct record *record = r->view.record;
	double bytes = (record->touch.dropped_pages - AS_OF(r, THEN, record)->touch.dropped_pages) *
	               (double)r->identity->page_bytes;
	RECORD_EACH (const struct record_site, site, &r->view, record->heap.sites, next) {
		const struct weighted *now = site->measures, *then = AS_OF(r, THEN, site)->measures;
		bytes += now[SITE_BYTES].sum - now[SITE_LIVE].sum -
		         (then[SITE_BYTES].sum - then[SITE_LIVE].sum);
	}
	return round_unsigned(bytes);
}

/* A page of shared memory is never huge, so its cost is one. */
static struct weighted shared_pages(struct rendering *r)
{
	struct weighted pages = {0};
	RECORD_EACH (const struct record_site, site, &r->view, r->view.record->heap.sites, next) {
		if (site->kind != SITE_SHARED)
			continue;
		weighted_add(&pages, site->measures[SITE_FIRST_TOUCH]);
		weighted_subtract(&pages, AS_OF(r, THEN, site)->measures[SITE_FIRST_TOUCH]);
	}
	return pages;
}

/* mincore() shows shared pages that others have touched, so they get only the faults that private
 * pages leave. Returns the share of them that stays. */
static double fit_shared_pages(struct rendering *r, struct log_touch *line, double faults)
{
	const struct weighted shared = shared_pages(r);
	const double excess = line->pages.sum + line->mapped_pages.sum - faults;
	if (faults <= 0 || excess <= 0 || shared.sum <= 0)
		return 1;
	const double share = GREATER(1 - excess / shared.sum, 0);
	struct weighted change = weighted_scaled(shared, share);
	weighted_subtract(&change, shared);
	weighted_add(&line->mapped_pages, change);
	weighted_add(&line->mapped_time, change);
	return share;
}

/* A site is charged so many nanoseconds for each unit of cost. */
struct touch_prices {
	double private_ns, shared_ns;
};

/* Writes wall.touch, scaled to fit the kernel's faults and system time. */
static struct touch_prices render_touch(struct rendering *r)
{
	const struct record *record = r->view.record;
	if (!record->touch.is_measured)
		return (struct touch_prices){0};
	struct log_touch line = touch_line(r, &record->touch);
	const struct log_touch then = touch_line(r, &AS_OF(r, THEN, record)->touch);
	log_subtract(LOG_TOUCH, &line, &then);
	const struct record_usage usage = usage_of(r);
	const double faults = (double)usage.minor_faults;
	const double shared_share = fit_shared_pages(r, &line, faults);
	const double pages = line.pages.sum + line.mapped_pages.sum;
	const double bound = faults > 0 && pages > faults ? faults / pages : 1;
	const double fault_ns = ticks_to_ns(r, record->touch.fault_ticks);
	const double price_ns =
	        LESSER(fault_ns * bound,
	               most_fault_ns(usage) / GREATER(line.time.sum + line.mapped_time.sum, 1));
	line.pages = weighted_scaled(line.pages, bound);
	line.mapped_pages = weighted_scaled(line.mapped_pages, bound);
	line.time = weighted_scaled(line.time, price_ns);
	line.mapped_time = weighted_scaled(line.mapped_time, price_ns);
	line.huge_ns = round_unsigned((double)line.huge_ns * price_ns);
	line.unchecked_ns = round_unsigned(unchecked_pages(r) * fault_ns);
	line.processes = 1;

	const uint64_t page = r->identity->page_bytes;
	const struct log_split end = end_split_of(r);
	const uint64_t most_bytes = GREATER(peak_rss_of(r), end.rss_bytes + end.swap_bytes);
	const uint64_t new_bytes =
	        rise_between(r->window ? r->window->first_rss_bytes : 0, most_bytes);
	if (peak_rss_of(r)) {
		const uint64_t released = released_bytes(r);
		line.repeated_faults =
		        LESSER(rise_between(new_bytes / page, usage.minor_faults), released / page);
		line.repeated_bytes =
		        LESSER(rise_between(new_bytes, usage.minor_faults * page + line.huge_bytes),
		               released);
	}
	log_write(&r->out, LOG_TOUCH, &line);
	return (struct touch_prices){price_ns, price_ns * shared_share};
}

struct log_list site_frames(struct rendering *r, record_offset offset)
{
	const struct record_site *site = record_at(&r->view, offset, sizeof *site);
	const uint32_t depth = site ? LESSER(site->depth, STACK_DEPTH_LIMIT) : 0;
	if (!site || !record_at(&r->view, offset, sizeof *site + depth * sizeof *site->frames))
		return (struct log_list){0};
	return (struct log_list){.items = site->frames, .count = depth};
}

/* A heap that has not changed in the window is at its peak. */
static bool heap_ends_at_peak(const struct rendering *r)
{
	const struct record *record = r->view.record;
	const struct record_heap *heap = &record->heap;
	return (span_of(r) == SPAN_WINDOW && heap->window_serial != record->control.serial) ||
	       heap->peaks[span_of(r)][PEAK_HEAP].bytes.sum <= heap->live.sum;
}

struct weighted heap_peak_of(const struct rendering *r)
{
	const struct record_heap *heap = &r->view.record->heap;
	return heap_ends_at_peak(r) ? heap->live : heap->peaks[span_of(r)][PEAK_HEAP].bytes;
}

/* What all sites' lines have in common. */
struct site_scales {
	bool heap_ends_at_peak, rss_ends_at_peak;
	struct touch_prices touch;
	double resident[SITE_KINDS];
};

static struct weighted resident_at_peak(const struct rendering *r, const struct site_scales *scales,
                                        const struct record_site *site)
{
	const struct weighted bytes =
	        scales->rss_ends_at_peak
	                ? site->measures[SITE_RESIDENT]
	                : level_at_peak(r->view.record, site, span_of(r), PEAK_RSS);
	/* What a child has freed of its parent's memory leaves a site with less than nothing. */
	return bytes.sum > 0 ? bytes : (struct weighted){0};
}

/* The sites share out the parts of RSS, and so may hold no more than those. */
static void scale_resident(struct rendering *r, struct site_scales *scales)
{
	const struct record *record = r->view.record;
	const struct log_split split =
	        scales->rss_ends_at_peak ? end_split_of(r) : *earlier_peak_of(r);
	double sums[SITE_KINDS] = {0}, sum = 0;
	RECORD_EACH (const struct record_site, site, &r->view, record->heap.sites, next)
		sums[site->kind % SITE_KINDS] += resident_at_peak(r, scales, site).sum;
	const bool has_parts =
	        record->memory.is_measured && split.rss_bytes && record->state != RECORD_RUNNING;
	for (enum site_kind kind = 0; kind < SITE_KINDS; kind++) {
		double most = sums[kind];
		if (has_parts && (kind == SITE_HEAP || kind == SITE_SHARED))
			most = (double)(kind == SITE_HEAP ? split.allocator_bytes
			                                  : split.shared_bytes);
		scales->resident[kind] = sums[kind] > most ? most / sums[kind] : 1;
		sum += sums[kind] * scales->resident[kind];
	}
	const double rss_bytes = (double)peak_rss_of(r);
	for (enum site_kind kind = 0; kind < SITE_KINDS && rss_bytes > 0 && sum > rss_bytes; kind++)
		scales->resident[kind] *= rss_bytes / sum;
}

static struct log_site site_sums(struct rendering *r, enum when when,
                                 const struct record_site *site)
{
	struct log_site line = {0};
	site = AS_OF(r, when, site);
	__builtin_memcpy(line.measures, site->measures, sizeof site->measures);
	line.measures[SITE_BYTE_MS].sum +=
	        site->measures[SITE_LIVE].sum *
	        (double)rise_between(site->changed_at, moment_of(r, when));
	return line;
}

static uint32_t site_history(struct rendering *r, const struct record_site *site,
                             struct log_point *points)
{
	const struct record *record = r->view.record;
	const uint64_t since = span_start(record, span_of(r));
	const struct record_history *kept =
	        record_at(&r->view, site->histories[span_of(r)], sizeof *kept);
	const uint32_t count =
	        history_points(kept ? *kept : implied_history(site, since), since, r->now,
	                       site->noted, levels_of(site), record->ns_per_tick, points);
	return count > 2 || points[0].levels[LEVEL_LIVE] || points[1].levels[LEVEL_LIVE] ||
	                       points[1].levels[LEVEL_RESIDENT]
	               ? count
	               : 0;
}

static void render_site(struct rendering *r, const struct record_site *site,
                        const struct site_scales *scales)
{
	const struct record *record = r->view.record;
	const enum site_kind kind = site->kind % SITE_KINDS;
	struct log_site line = site_sums(r, NOW, site);
	const struct log_site then = site_sums(r, THEN, site);
	struct weighted *const measures = line.measures;
	struct log_point points[HISTORY_POINTS];
	log_subtract(LOG_SITE, &line, &then);
	measures[SITE_PEAK] = scales->heap_ends_at_peak
	                              ? measures[SITE_LIVE]
	                              : level_at_peak(record, site, span_of(r), PEAK_HEAP);
	measures[SITE_RESIDENT] =
	        weighted_scaled(resident_at_peak(r, scales, site), scales->resident[kind]);
	measures[SITE_TIMED] = weighted_scaled(measures[SITE_TIMED], ticks_to_ns(r, 1));
	measures[SITE_FREEING] = weighted_scaled(measures[SITE_FREEING], ticks_to_ns(r, 1));
	measures[SITE_BYTE_MS].sum *= ticks_to_ns(r, 1e-6);
	measures[SITE_FIRST_TOUCH] = weighted_scaled(
	        measures[SITE_FIRST_TOUCH],
	        kind == SITE_SHARED ? scales->touch.shared_ns : scales->touch.private_ns);
	if (!record->heap.has_pinned)
		measures[SITE_PINNED] = (struct weighted){0};
	line.history = (struct log_list){.points = points, .count = site_history(r, site, points)};

	/* The heap's peak says nothing of other kinds, so they get their own. */
	for (uint32_t i = 0; kind != SITE_HEAP && i <= line.history.count; i++) {
		const double bytes =
		        i ? (double)points[i - 1].levels[LEVEL_LIVE] : measures[SITE_RESIDENT].sum;
		measures[SITE_PEAK].sum = GREATER(measures[SITE_PEAK].sum, bytes);
	}

	bool is_empty = !line.history.count;
	for (size_t i = 0; i < RECORDED_MEASURES; i++)
		is_empty = is_empty && !round_signed(measures[i].sum);
	if (is_empty || r->view.damaged)
		return;
	const char *names[PATH_DEPTH_LIMIT];
	line.at = cell_location(r, record_at(&r->view, site->cell, sizeof(struct record_cell)),
	                        names);
	line.kind = kind == SITE_HEAP ? NULL : site_kind_names[kind];
	line.overflow = site->overflow;
	line.frees = site->frees;
	line.trims = site->trims;
	line.inherited = site->inherited;
	line.frames = site_frames(r, record_offset_of(&r->view, site));
	log_write(&r->out, LOG_SITE, &line);
}

void render_heap(struct rendering *r)
{
	const struct record *record = r->view.record;
	const struct record_heap *heap = &record->heap;
	if (r->identity->stacks == STACKS_OFF || (r->identity->bypassed && !heap->sites))
		return;
	const struct log_heap line = {.peak = heap_peak_of(r),
	                              .live = heap->live,
	                              .period_bytes = heap->longest_period,
	                              .has_growth = true,
	                              .has_pinned = heap->has_pinned,
	                              .has_resident = record->touch.is_measured};
	log_write(&r->out, LOG_HEAP, &line);
	for (size_t i = 0; i < SIZE_BUCKETS; i++) {
		struct log_size size = heap->sizes[i];
		log_subtract(LOG_SIZE, &size, &AS_OF(r, THEN, record)->heap.sizes[i]);
		if (size.allocations.sum > 0)
			log_write(&r->out, LOG_SIZE, &size);
	}
	struct site_scales scales = {.heap_ends_at_peak = heap_ends_at_peak(r),
	                             .rss_ends_at_peak = !earlier_peak_of(r),
	                             .touch = render_touch(r)};
	scale_resident(r, &scales);
	RECORD_EACH (const struct record_site, site, &r->view, heap->sites, next)
		render_site(r, site, &scales);
}
