/* A thread's tree of cells: wall.thread, wall.profile, wall.sample and wall.observed. */
#include "record/render.h"

#include <string.h>

/* A parent is older than its child. Holding to that keeps a damaged tree free of cycles. */
static struct record_cell *parent_of(const struct rendering *r, const struct record_cell *cell)
{
	struct record_cell *parent = record_at(r->view, cell->parent, sizeof *parent);
	if (parent < cell)
		return parent;
	r->view->damaged = true;
	return NULL;
}

static bool is_top_stage(const struct record_cell *cell)
{
	return cell->depth == 1 && cell->kind == KIND_STAGE;
}

void render_location(const struct rendering *r, const struct record_cell *cell, const char *suffix)
{
	record_offset names[PATH_DEPTH_LIMIT];
	size_t count = 0;
	for (; cell && cell->parent && !is_top_stage(cell) && count < COUNT_OF(names);
	     cell = parent_of(r, cell))
		names[count++] = cell->name;

	field_key(r->out, "stage");
	if (cell && is_top_stage(cell))
		put_path_name(r->out, record_name_text(r->view, cell->name));
	else
		put_text(r->out, "process");
	field_key(r->out, "bucket");
	if (!count && !suffix)
		put_text(r->out, "other");
	while (count--) {
		put_path_name(r->out, record_name_text(r->view, names[count]));
		if (count || suffix)
			put_text(r->out, "/");
	}
	if (suffix)
		put_text(r->out, suffix);
}

static uint64_t calls_of(const struct record_cell *cell)
{
	return cell->costs.calls - cell->baseline.calls + cell->costs.folds - cell->baseline.folds +
	       stream_count(&cell->meter.streams[STREAM_LEAF]);
}

/* What hooks added to the time that this cell reads, apart from the leaves entered from it. */
static double probe_ticks(const struct rendering *r, const struct record_cell *cell)
{
	const struct record_calibration *cost = &r->record->calibration;
	const struct record_costs *sums = &cell->costs, *base = &cell->baseline;
	return (double)rise_between(base->probe_ticks, sums->probe_ticks) +
	       (double)(cell_allocations(cell) + cell_frees(cell)) * (cost->call + cost->flag) +
	       (double)(sums->departures - base->departures) * cost->scope_outer +
	       (double)(sums->calls - base->calls) * cost->scope_inner +
	       (double)(sums->folds - base->folds) * cost->leaf;
}

uint64_t render_settle(const struct rendering *r, const struct record_thread *thread)
{
	const record_offset newest = thread->newest_cell;
	const struct record_cell *open =
	        thread->running ? record_cell_at(r->view, thread->timed) : NULL;
	RECORD_EACH (struct record_cell, cell, r->view, newest, older) {
		uint64_t ticks = cell->costs.ticks;
		if (cell == open)
			ticks += rise_between(thread->last, r->now);
		cell->shown.exclusive_ns = render_ns(r, rise_between(cell->baseline.ticks, ticks));
		cell->shown.inclusive_ns = cell->shown.stage_ns = cell->shown.exclusive_ns;
		cell->shown.probe_ns = probe_ticks(r, cell) * r->ns_per_tick;
		cell->shown.subtree_probe_ns = 0;
	}
	RECORD_EACH (struct record_cell, cell, r->view, newest, older) {
		struct record_cell *parent = parent_of(r, cell);
		cell->shown.subtree_probe_ns += cell->shown.probe_ns;
		if (!parent)
			return cell->shown.inclusive_ns;
		parent->shown.probe_ns += (double)stream_count(&cell->meter.streams[STREAM_LEAF]) *
		                          r->record->calibration.leaf * r->ns_per_tick;
		parent->shown.subtree_probe_ns += cell->shown.subtree_probe_ns;
		parent->shown.inclusive_ns += cell->shown.inclusive_ns;
		if (!is_top_stage(cell))
			parent->shown.stage_ns += cell->shown.stage_ns;
	}
	return 0;
}

static void begin_line(const struct rendering *r, const char *record,
                       const struct record_cell *cell, const char *suffix)
{
	put_text(r->out, record);
	render_location(r, cell, suffix);
	field_unsigned(r->out, "total_ns", cell->shown.stage_ns);
}

static void end_line(const struct rendering *r, const struct record_thread *thread,
                     const struct record_cell *cell)
{
	field_unsigned(r->out, "thread", thread->index);
	field_nonzero(r->out, "borrowed", cell->borrowed);
	line_end(r->out);
}

static void render_stratum(const struct rendering *r, const struct record_thread *thread,
                           const struct record_cell *cell, enum stream_index index,
                           const struct record_stratum *stratum)
{
	struct line_writer *out = r->out;
	const double ns = r->ns_per_tick, samples = (double)stratum->samples;
	const double calibration = samples > 0
	                                   ? ((double)stratum->raw - stratum->corrected) / samples
	                                   : thread->probe_ticks;
	begin_line(r, "wall.sample", cell, index == STREAM_LEAF ? NULL : "allocation");
	/* A reset may have come between a sample and its events. */
	field_unsigned(out, "events",
	               stratum->events > stratum->samples ? stratum->events : stratum->samples);
	field_unsigned(out, "samples", stratum->samples);
	field_unsigned(out, "raw_ns", render_ns(r, stratum->raw));
	field_signed(out, "corrected_ns", round_signed(stratum->corrected * ns));
	field_real(out, "squares_ns2", stratum->squares * ns * ns);
	field_unsigned(out, "weight", stratum->weight);
	field_real(out, "calibration_ns", calibration * ns);
	field_text(out, "depths_zero", r->record->troubles[TROUBLE_MISSING_END] ? "false" : "true");
	field_real(out, "cubes_ns3", stratum->cubes * ns * ns * ns);
	field_nonzero(out, "preempted", stratum->preempted);
	if (index != STREAM_LEAF) {
		field_text(out, "op", op_names[stream_op(index)]);
		field_text(out, "class", class_names[stream_class(index)]);
	}
	end_line(r, thread, cell);
}

static void render_stream(const struct rendering *r, const struct record_thread *thread,
                          const struct record_cell *cell, enum stream_index index)
{
	const struct record_stream *stream = &cell->meter.streams[index];
	/* The calls since the last sample belong to the stratum of the gap that they are in. */
	struct record_stratum latest = {.weight = stream->weight ? stream->weight : 1};
	uint64_t pending = stream_count(stream);
	RECORD_EACH (const struct record_stratum, stratum, r->view, stream->strata, next) {
		const struct record_stratum copy = *stratum;
		pending = rise_between(copy.events, pending);
		if (copy.weight == latest.weight)
			latest = copy;
		else if (copy.events)
			render_stratum(r, thread, cell, index, &copy);
	}
	latest.events += pending;
	if (latest.events)
		render_stratum(r, thread, cell, index, &latest);
}

static bool is_open(const struct record_cell *cell, const struct record_cell *innermost,
                    const struct rendering *r)
{
	while (innermost > cell)
		innermost = parent_of(r, innermost);
	return innermost == cell && cell->parent && cell->borrowed < cell->depth;
}

static void render_cell(const struct rendering *r, const struct record_thread *thread,
                        const struct record_cell *cell, bool open)
{
	struct line_writer *out = r->out;
	const enum mode mode = r->record->identity.mode;
	begin_line(r, "wall.profile", cell, NULL);
	field_unsigned(out, "exclusive_ns", cell->shown.exclusive_ns);
	field_unsigned(out, "inclusive_ns", cell->shown.inclusive_ns);
	field_unsigned(out, "calls", cell->parent ? calls_of(cell) : thread->lives);
	field_text(out, "mode", mode_names[mode]);
	field_text(out, "kind", kind_names[cell->kind % KINDS]);
	field_unsigned(out, "allocations", cell_allocations(cell));
	field_unsigned(out, "frees", cell_frees(cell));
	field_unsigned(out, "bytes", cell_bytes(cell));
	field_unsigned(out, "probe_ns", round_unsigned(cell->shown.probe_ns));
	field_unsigned(out, "subtree_probe_ns", round_unsigned(cell->shown.subtree_probe_ns));
	if (cell->kind == KIND_STAGE && cell->parent)
		field_signed(out, "rss_delta_bytes", cell->rss_delta_bytes);
	field_nonzero(out, "open", open);
	end_line(r, thread, cell);

	for (enum stream_index index = 0; index < STREAMS && mode >= MODE_FULL; index++)
		render_stream(r, thread, cell, index);
	if (cell->hits) {
		begin_line(r, "wall.observed", cell, NULL);
		field_unsigned(out, "hits", cell->hits);
		field_unsigned(out, "allocator_ns", round_unsigned(cell->observed_ns));
		field_real(out, "squares_ns2", cell->observed_squares);
		field_unsigned(out, "probe_ns",
		               round_unsigned((double)(cell_allocations(cell) + cell_frees(cell)) *
		                              r->record->calibration.flag * r->ns_per_tick));
		end_line(r, thread, cell);
	}
}

static void render_thread(const struct rendering *r, const struct record_thread *thread,
                          const struct record_cell *root)
{
	char name[sizeof thread->name + 1] = "";
	memcpy(name, thread->name, sizeof thread->name);
	put_text(r->out, "wall.thread");
	field_unsigned(r->out, "thread", thread->index);
	field_unsigned(r->out, "tid", thread->tid);
	field_text(r->out, "name", name);
	field_unsigned(r->out, "threads", thread->lives);
	field_unsigned(r->out, "thread_ns", root->shown.inclusive_ns);
	field_nonzero(r->out, "looks", thread->looks);
	field_nonzero(r->out, "watched_ns", round_unsigned(thread->watched_ns));
	field_nonzero(r->out, "ran_ns", round_unsigned(thread->ran_ns));
	field_nonzero(r->out, "waited_ns", round_unsigned(thread->waited_ns));
	line_end(r->out);
}

void render_tree(const struct rendering *r, const struct record_thread *thread)
{
	const struct record_cell *innermost =
	        thread->running ? record_cell_at(r->view, thread->current) : NULL;
	RECORD_EACH (struct record_cell, cell, r->view, thread->root, newer) {
		const struct record_cell *parent = parent_of(r, cell);
		if (!parent)
			render_thread(r, thread, cell);
		else if (!is_top_stage(cell))
			cell->shown.stage_ns = parent->shown.stage_ns;
		const bool open = is_open(cell, innermost, r);
		/* A reset leaves empty cells behind. */
		if (!parent || open || cell->shown.inclusive_ns ||
		    cell->shown.subtree_probe_ns > 0 || calls_of(cell) || cell_allocations(cell) ||
		    cell_frees(cell))
			render_cell(r, thread, cell, open);
	}
}
