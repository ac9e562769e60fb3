/* Writes call sites and memory: wall.heap, wall.touch, wall.memory, wall.size and wall.site. */
#include "record/render.h"

#include "record/growth.h"

/* Faults are system time. The kernel samples that at each tick, so the bound has some slack. */
static double most_fault_ns(const struct record *record)
{
	const double system_ns = (double)USED(record, system_ns), tick_ns = 10e6;
	return system_ns + 2 * __builtin_sqrt(system_ns * tick_ns) + 2 * tick_ns;
}

/* Writes wall.touch. Returns the nanoseconds that a site is charged for each unit of cost. */
static double render_touch(struct rendering *r)
{
	const struct record *record = r->view.record;
	const struct record_touch *touch = &record->touch;
	if (!touch->is_measured)
		return 0;
	const uint64_t faults = USED(record, minor_faults);
	const double fault_ns = ticks_to_ns(r, touch->fault_ticks);
	const double bound =
	        faults && touch->pages.sum > (double)faults ? (double)faults / touch->pages.sum : 1;
	const double price_ns =
	        LESSER(fault_ns * bound, most_fault_ns(record) / GREATER(touch->cost.sum, 1));
	const uint64_t new_bytes =
	        rise_between(r->window ? r->window->first_rss_bytes : 0, record->peak_rss_bytes);
	struct log_touch line = {.pages = weighted_scaled(touch->pages, bound),
	                         .time = weighted_scaled(touch->cost, price_ns),
	                         .huge_ns = round_unsigned(touch->huge_cost * price_ns),
	                         .repeated_faults =
	                                 rise_between(new_bytes / record->identity.page_bytes,
	                                              record->peak_rss_bytes ? faults : 0),
	                         .processes = 1};
	double unchecked = 0;
	RECORD_EACH (const struct record_fresh_block, block, &r->view, touch->blocks, next)
		if (block->serial && !touch->is_settled)
			unchecked += (double)block->absent.count / block->chance;
	line.unchecked_ns = round_unsigned(unchecked * fault_ns);
	log_write(&r->out, LOG_TOUCH, &line);
	return price_ns;
}

struct log_list site_frames(struct rendering *r, record_offset offset)
{
	const struct record_site *site = record_at(&r->view, offset, sizeof *site);
	const uint32_t depth = site ? LESSER(site->depth, STACK_DEPTH_LIMIT) : 0;
	if (!site || !record_at(&r->view, offset, sizeof *site + depth * sizeof *site->frames))
		return (struct log_list){0};
	return (struct log_list){.items = site->frames, .count = depth};
}

/* Returns the site's growth. */
static struct weighted render_site(struct rendering *r, const struct record_site *site,
                                   double touch_price_ns)
{
	const struct record *record = r->view.record;
	const record_offset offset = (record_offset)((const char *)site - (const char *)record);
	const struct record_peak *peak = &site->peaks[span_of(r)];
	struct log_site line = {
	        .overflow = site->overflow, .frees = site->frees, .frames = site_frames(r, offset)};
	struct weighted *const measures = line.measures;
	__builtin_memcpy(measures, site->measures, sizeof line.measures);
	measures[SITE_PEAK] = peak->number == record->heap.peaks[span_of(r)].number
	                              ? peak->bytes
	                              : measures[SITE_LIVE];
	measures[SITE_TIMED] = weighted_scaled(measures[SITE_TIMED], ticks_to_ns(r, 1));
	measures[SITE_FIRST_TOUCH] = weighted_scaled(measures[SITE_FIRST_TOUCH], touch_price_ns);
	if (!r->window)
		measures[SITE_GROWTH] = growth_of(site, rise_between(record->since, r->now));

	bool is_empty = true;
	for (size_t i = 0; i < SITE_MEASURES; i++)
		is_empty = is_empty && !round_signed(measures[i].sum);
	if (is_empty || r->view.damaged)
		return (struct weighted){0};
	const char *names[PATH_DEPTH_LIMIT];
	line.at = cell_location(r, record_at(&r->view, site->cell, sizeof(struct record_cell)),
	                        names);
	log_write(&r->out, LOG_SITE, &line);
	return measures[SITE_GROWTH];
}

static void render_memory(struct rendering *r, struct weighted growth, double recent_growth)
{
	const struct record *record = r->view.record;
	const struct record_memory *memory = &record->memory;
	struct log_memory line = {.rss_bytes =
	                                  GREATER(record->peak_rss_bytes, memory->peak.rss_bytes),
	                          .wall_ns = whole_ns(r, rise_between(record->since, r->now)),
	                          .threads = r->threads,
	                          .inherited_bytes = round_unsigned(record->heap.inherited),
	                          .top_bytes = memory->top_bytes,
	                          .growth = growth,
	                          .is_window = r->window != NULL,
	                          .recent_growth_bytes = round_unsigned(recent_growth),
	                          .peak = memory->peak,
	                          .end = memory->end};
	/* An end that is as high as the peak stands for it, unless the observer came as close. */
	const uint64_t end = line.end.rss_bytes;
	if (line.peak.rss_bytes ? end - end / 20 > line.peak.rss_bytes
	                        : end >= line.rss_bytes - line.rss_bytes / 10)
		line.peak = line.end;
	if (line.rss_bytes)
		log_write(&r->out, LOG_MEMORY, &line);
}

struct weighted heap_peak_of(const struct rendering *r)
{
	const struct record_heap *heap = &r->view.record->heap;
	const struct weighted peak = heap->peaks[span_of(r)].bytes;
	return peak.sum < heap->live.sum ? heap->live : peak;
}

void render_heap(struct rendering *r)
{
	const struct record *record = r->view.record;
	const struct record_heap *heap = &record->heap;
	if (record->identity.stacks == STACKS_OFF || (record->identity.bypassed && !heap->sites))
		return;
	const struct log_heap line = {.peak = heap_peak_of(r),
	                              .live = heap->live,
	                              .period_bytes = heap->longest_period,
	                              .has_growth = true,
	                              .has_pinned = heap->has_pinned};
	log_write(&r->out, LOG_HEAP, &line);
	const struct log_size *sizes =
	        record_at(&r->view, heap->sizes, SIZE_BUCKETS * sizeof *sizes);
	for (size_t i = 0; sizes && i < SIZE_BUCKETS; i++)
		if (sizes[i].allocations.sum > 0)
			log_write(&r->out, LOG_SIZE, &sizes[i]);
	const double touch_price_ns = render_touch(r);
	struct weighted growth = {0};
	double recent_growth = 0;
	RECORD_EACH (const struct record_site, site, &r->view, heap->sites, next) {
		weighted_add(&growth, render_site(r, site, touch_price_ns));
		recent_growth += recent_growth_of(site, rise_between(record->since, r->now));
	}
	render_memory(r, growth, r->window ? r->window->recent_growth_bytes : recent_growth);
}
