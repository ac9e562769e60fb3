/* Call sites and the heap: wall.heap, wall.size and wall.site. */
#include "record/render.h"

const char *const site_keys[SITE_MEASURES][2] = {
	[SITE_ALLOCATIONS] = {"allocations", "allocations_var"},
	[SITE_BYTES] = {"bytes", "bytes_var"},
	[SITE_TIME] = {"allocator_ns", "allocator_var"},
	[SITE_SHORT_LIVED] = {"short_lived", "short_lived_var"},
	[SITE_PEAK] = {"peak_bytes", "peak_var"},
	[SITE_LIVE] = {"live_bytes", "live_var"},
};

void field_weighted(struct line_writer *out, const char *const keys[2], struct weighted value)
{
	/* Adding and then removing a block leaves rounding dust. */
	if (__builtin_fabs(value.sum) < 0.5)
		return;
	field_real(out, keys[0], value.sum);
	if (value.variance >= 0.5)
		field_real(out, keys[1], value.variance);
}

static struct weighted whole(struct weighted value)
{
	return (struct weighted){(double)round_signed(value.sum), value.variance < 1e12 ? (double)round_signed(value.variance) : value.variance};
}

static void render_site(const struct rendering *r, const struct record_site *site)
{
	const record_offset offset = (record_offset)((const char *)site - (const char *)r->record);
	const uint32_t depth = site->depth <= STACK_DEPTH_LIMIT ? site->depth : 0;
	struct weighted measures[SITE_MEASURES];
	bool empty = true;
	for (size_t i = 0; i < SITE_MEASURES; i++) {
		const bool unchanged = i == SITE_PEAK && site->peak_number != r->record->heap.peak_number;
		measures[i] = site->measures[unchanged ? SITE_LIVE : i];
		empty = empty && __builtin_fabs(measures[i].sum) < 0.5;
	}
	if (empty || !record_at(r->view, offset, sizeof *site + depth * sizeof *site->frames))
		return;
	measures[SITE_TIME].sum *= r->ns_per_tick;
	measures[SITE_TIME].variance *= r->ns_per_tick * r->ns_per_tick;

	put_text(r->out, "wall.site");
	render_location(r, record_at(r->view, site->cell, sizeof(struct record_cell)), NULL);
	for (size_t i = 0; i < SITE_MEASURES; i++)
		field_weighted(r->out, site_keys[i], whole(measures[i]));
	field_nonzero(r->out, "overflow", site->overflow);
	field_key(r->out, "frames");
	for (uint32_t i = 0; i < depth; i++) {
		const uint64_t module = site->frames[i] >> FRAME_OFFSET_BITS;
		if (i)
			put_text(r->out, ",");
		if (!i || module != site->frames[i - 1] >> FRAME_OFFSET_BITS) {
			put_unsigned(r->out, module);
			put_text(r->out, "+");
		}
		put_hex(r->out, site->frames[i] - (module << FRAME_OFFSET_BITS));
	}
	line_end(r->out);
}

void render_heap(const struct rendering *r)
{
	const struct record_heap *heap = &r->record->heap;
	if (r->record->identity.stacks == STACKS_OFF || r->record->identity.bypassed)
		return;
	put_text(r->out, "wall.heap");
	field_weighted(r->out, site_keys[SITE_PEAK], whole(heap->peak));
	field_weighted(r->out, site_keys[SITE_LIVE], whole(heap->live));
	field_unsigned(r->out, "samples", heap->samples);
	field_unsigned(r->out, "period_bytes", heap->longest_period);
	line_end(r->out);

	const struct record_size *sizes = record_at(r->view, heap->sizes, RECORD_SIZE_BUCKETS * sizeof *sizes);
	for (size_t i = 0; sizes && i < RECORD_SIZE_BUCKETS; i++) {
		if (sizes[i].allocations.sum <= 0)
			continue;
		put_text(r->out, "wall.size");
		field_unsigned(r->out, "up_to_bytes", UINT64_C(1) << i);
		field_weighted(r->out, site_keys[SITE_ALLOCATIONS], whole(sizes[i].allocations));
		field_weighted(r->out, site_keys[SITE_BYTES], whole(sizes[i].bytes));
		line_end(r->out);
	}
	RECORD_EACH (const struct record_site, site, r->view, heap->sites, next)
		render_site(r, site);
}
