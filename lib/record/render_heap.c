/* Call sites and the heap: wall.heap, wall.size and wall.site. */
#include "record/render.h"

static void field_measure(struct line_writer *out, enum site_measure measure, struct weighted value)
{
	static const char *const keys[SITE_MEASURES][2] = {
	        [SITE_ALLOCATIONS] = {"allocations", "allocations_var"},
	        [SITE_BYTES] = {"bytes", "bytes_var"},
	        [SITE_TIME] = {"allocator_ns", "allocator_var"},
	        [SITE_SHORT_LIVED] = {"short_lived", "short_lived_var"},
	        [SITE_PEAK] = {"peak_bytes", "peak_var"},
	        [SITE_LIVE] = {"live_bytes", "live_var"},
	};
	/* Rounding also drops the dust that adding and removing a block leaves. */
	const int64_t sum = round_signed(value.sum);
	if (!sum)
		return;
	field_signed(out, keys[measure][0], sum);
	if (value.variance >= 0.5)
		field_real(out, keys[measure][1],
		           value.variance < 1e15 ? (double)round_signed(value.variance)
		                                 : value.variance);
}

void end_site(struct line_writer *out, const struct weighted *measures, bool overflow,
              const uint64_t *frames, uint32_t depth)
{
	for (enum site_measure measure = 0; measure < SITE_MEASURES; measure++)
		field_measure(out, measure, measures[measure]);
	field_nonzero(out, "overflow", overflow);
	field_key(out, "frames");
	for (uint32_t i = 0; i < depth; i++) {
		const uint64_t module = frames[i] >> FRAME_OFFSET_BITS;
		if (i)
			put_text(out, ",");
		if (!i || module != frames[i - 1] >> FRAME_OFFSET_BITS) {
			put_unsigned(out, module);
			put_text(out, "+");
		}
		put_hex(out, frames[i] - (module << FRAME_OFFSET_BITS));
	}
	line_end(out);
}

static void render_site(const struct rendering *r, const struct record_site *site)
{
	const record_offset offset = (record_offset)((const char *)site - (const char *)r->record);
	const uint32_t depth = site->depth <= STACK_DEPTH_LIMIT ? site->depth : 0;
	struct weighted measures[SITE_MEASURES];
	bool empty = true;
	for (size_t i = 0; i < SITE_MEASURES; i++) {
		const bool unchanged =
		        i == SITE_PEAK && site->peak_number != r->record->heap.peak_number;
		measures[i] = site->measures[unchanged ? SITE_LIVE : i];
		empty = empty && !round_signed(measures[i].sum);
	}
	if (empty || !record_at(r->view, offset, sizeof *site + depth * sizeof *site->frames))
		return;
	measures[SITE_TIME].sum *= r->ns_per_tick;
	measures[SITE_TIME].variance *= r->ns_per_tick * r->ns_per_tick;
	put_text(r->out, "wall.site");
	render_location(r, record_at(r->view, site->cell, sizeof(struct record_cell)), NULL);
	end_site(r->out, measures, site->overflow, site->frames, depth);
}

void put_heap(struct line_writer *out, struct weighted peak, struct weighted live, uint64_t period,
              const struct record_size *sizes)
{
	put_text(out, "wall.heap");
	field_measure(out, SITE_PEAK, peak);
	field_measure(out, SITE_LIVE, live);
	field_unsigned(out, "period_bytes", period);
	line_end(out);
	for (size_t i = 0; sizes && i < RECORD_SIZE_BUCKETS; i++) {
		if (sizes[i].allocations.sum <= 0)
			continue;
		put_text(out, "wall.size");
		field_unsigned(out, "up_to_bytes", UINT64_C(1) << i);
		field_measure(out, SITE_ALLOCATIONS, sizes[i].allocations);
		field_measure(out, SITE_BYTES, sizes[i].bytes);
		line_end(out);
	}
}

void render_heap(const struct rendering *r)
{
	const struct record_heap *heap = &r->record->heap;
	if (r->record->identity.stacks == STACKS_OFF ||
	    (r->record->identity.bypassed && !heap->sites))
		return;
	put_heap(r->out, heap->peak.sum < heap->live.sum ? heap->live : heap->peak, heap->live,
	         heap->longest_period,
	         record_at(r->view, heap->sizes, RECORD_SIZE_BUCKETS * sizeof(struct record_size)));
	RECORD_EACH (const struct record_site, site, r->view, heap->sites, next)
		render_site(r, site);
}
