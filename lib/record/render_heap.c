/* Writes call sites and the heap: wall.heap, wall.size and wall.site. */
#include "record/render.h"

static void render_site(struct rendering *r, const struct record_site *site)
{
	const struct record *record = r->view.record;
	const record_offset offset = (record_offset)((const char *)site - (const char *)record);
	const uint32_t depth = LESSER(site->depth, STACK_DEPTH_LIMIT);
	struct log_site line = {.overflow = site->overflow,
	                        .frames = {.items = site->frames, .count = depth}};
	__builtin_memcpy(line.measures, site->measures, sizeof line.measures);
	if (site->peak_number != record->heap.peak_number)
		line.measures[SITE_PEAK] = line.measures[SITE_LIVE];
	struct weighted *time = &line.measures[SITE_TIME];
	time->sum = ticks_to_ns(r, time->sum);
	time->variance = ticks_to_ns(r, ticks_to_ns(r, time->variance));

	bool is_empty = true;
	for (size_t i = 0; i < SITE_MEASURES; i++)
		is_empty = is_empty && !round_signed(line.measures[i].sum);
	if (is_empty || !record_at(&r->view, offset, sizeof *site + depth * sizeof *site->frames))
		return;
	const char *names[PATH_DEPTH_LIMIT];
	line.at = cell_location(r, record_at(&r->view, site->cell, sizeof(struct record_cell)),
	                        names);
	log_write(&r->out, LOG_SITE, &line);
}

void render_heap(struct rendering *r)
{
	const struct record *record = r->view.record;
	const struct record_heap *heap = &record->heap;
	if (record->identity.stacks == STACKS_OFF || (record->identity.bypassed && !heap->sites))
		return;
	const struct log_heap line = {.peak = heap->peak.sum < heap->live.sum ? heap->live
	                                                                      : heap->peak,
	                              .live = heap->live,
	                              .period_bytes = heap->longest_period};
	log_write(&r->out, LOG_HEAP, &line);
	const struct log_size *sizes =
	        record_at(&r->view, heap->sizes, SIZE_BUCKETS * sizeof *sizes);
	for (size_t i = 0; sizes && i < SIZE_BUCKETS; i++)
		if (sizes[i].allocations.sum > 0)
			log_write(&r->out, LOG_SIZE, &sizes[i]);
	RECORD_EACH (const struct record_site, site, &r->view, heap->sites, next)
		render_site(r, site);
}
