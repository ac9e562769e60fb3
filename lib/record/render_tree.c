/* Writes a thread's tree of cells: wall.thread, wall.profile, wall.sample and wall.observed. */
#include "record/render.h"

static bool is_top_stage(const struct record_cell *cell)
{
	return cell->place.depth == 1 && cell->place.kind == KIND_STAGE;
}

struct log_location cell_location(struct rendering *r, const struct record_cell *cell,
                                  const char **names)
{
	struct log_location at = {0};
	for (; cell && cell->place.parent && at.depth < PATH_DEPTH_LIMIT;
	     cell = record_parent(&r->view, cell)) {
		names[PATH_DEPTH_LIMIT - ++at.depth] = record_name_text(&r->view, cell->place.name);
		at.in_stage = is_top_stage(cell);
	}
	at.names = names + PATH_DEPTH_LIMIT - at.depth;
	return at;
}

#define SINCE_RESET(cell, sum) rise_between((cell)->baseline.sum, (cell)->times.sum)

static uint64_t leaf_calls(const struct record_cell *cell)
{
	return stream_count(&cell->counts.streams[OP_LEAF]);
}

/* This is what wallprof added to the cell's own time, apart from the leaves entered from it. */
static double probe_ticks(const struct rendering *r, const struct record_cell *cell)
{
	const struct record_calibration *cost = &r->view.record->calibration;
	return (double)SINCE_RESET(cell, probe_ticks) +
	       (double)(cell_allocations(cell) + cell_frees(cell)) * cost->call +
	       (double)SINCE_RESET(cell, child_calls) * cost->scope_outer +
	       (double)SINCE_RESET(cell, calls) * cost->scope_inner +
	       (double)SINCE_RESET(cell, untimed_calls) * cost->leaf;
}

uint64_t copy_cell_times(struct rendering *r, const struct record_thread *thread)
{
	const struct record_calibration *cost = &r->view.record->calibration;
	const struct record_cell *running =
	        thread->running ? record_cell_at(&r->view, thread->timed) : NULL;
	const record_offset newest = thread->newest_cell;
	RECORD_EACH (struct record_cell, cell, &r->view, newest, place.older)
		cell->rendered = (struct cell_times){0};
	/* Children are newer than their parents, so their sums are complete when they are added. */
	RECORD_EACH (struct record_cell, cell, &r->view, newest, place.older) {
		struct cell_times *times = &cell->rendered;
		const uint64_t open =
		        cell == running ? rise_between(thread->timed_since, r->now) : 0;
		times->exclusive_ns =
		        whole_ns(r, rise_between(cell->baseline.ticks, cell->times.ticks + open));
		times->inclusive_ns += times->exclusive_ns;
		times->stage_ns += times->exclusive_ns;
		times->probe_ns += ticks_to_ns(r, probe_ticks(r, cell));
		times->subtree_probe_ns += times->probe_ns;

		struct record_cell *parent = record_parent(&r->view, cell);
		if (!parent)
			return times->inclusive_ns;
		struct cell_times *above = &parent->rendered;
		above->probe_ns += ticks_to_ns(r, (double)leaf_calls(cell) * cost->leaf);
		above->subtree_probe_ns += times->subtree_probe_ns;
		above->inclusive_ns += times->inclusive_ns;
		if (!is_top_stage(cell))
			above->stage_ns += times->stage_ns;
	}
	return 0;
}

/* `line` has the keys that all of the stream's strata share. */
static void render_stratum(struct rendering *r, struct log_sample line,
                           const struct record_stratum *stratum)
{
	const double ns = ticks_to_ns(r, 1);
	if (!stratum->events)
		return;
	/* A reset may have come between a sample and its events. */
	line.events = GREATER(stratum->events, stratum->samples);
	line.samples = stratum->samples;
	line.raw_ns = whole_ns(r, stratum->raw);
	line.corrected_ns = (double)round_signed(stratum->corrected * ns);
	line.squares_ns2 = stratum->squares * ns * ns;
	line.cubes_ns3 = stratum->cubes * ns * ns * ns;
	line.weight = stratum->weight;
	line.preempted = stratum->preempted;
	if (stratum->samples)
		line.calibration_ns =
		        ((double)stratum->raw - stratum->corrected) / (double)stratum->samples * ns;
	log_write(&r->out, LOG_SAMPLE, &line);
}

static void render_stream(struct rendering *r, struct log_sample line,
                          const struct record_cell *cell, uint32_t index)
{
	const struct record_stream *stream = &cell->counts.streams[index];
	if (index != OP_LEAF) {
		line.at.of_allocator = true;
		line.op = op_names[index == STREAM_TRIM ? OP_FREE : index];
	}
	/* The calls since the last sample belong to the stratum of the gap that they are in. */
	struct record_stratum latest = {.weight = stream->weight ? stream->weight : 1};
	uint64_t pending = stream_count(stream);
	RECORD_EACH (const struct record_stratum, stratum, &r->view, stream->strata, next) {
		const struct record_stratum copy = *stratum;
		pending = rise_between(copy.events, pending);
		if (copy.weight == latest.weight)
			latest = copy;
		else
			render_stratum(r, line, &copy);
	}
	latest.events += pending;
	render_stratum(r, line, &latest);
}

static void render_hits(struct rendering *r, const struct record_cell *cell,
                        const struct log_profile *node, enum op op)
{
	const struct record_hits *hits = &cell->hits[op];
	const double count_ticks =
	        (double)stream_count(&cell->counts.streams[op]) * r->view.record->calibration.call;
	const struct log_observed line = {.at = node->at,
	                                  .op = op_names[op],
	                                  .total_ns = node->total_ns,
	                                  .thread = node->thread,
	                                  .borrowed = node->borrowed,
	                                  .hits = hits->count,
	                                  .allocator_ns = (double)round_unsigned(hits->ns.sum),
	                                  .squares_ns2 = hits->ns.variance,
	                                  .count_ns = round_unsigned(ticks_to_ns(r, count_ticks))};
	if (line.hits)
		log_write(&r->out, LOG_OBSERVED, &line);
}

/* The cell's wall.sample and wall.observed lines say where they are as its wall.profile does. */
static void render_samples(struct rendering *r, const struct record_thread *thread,
                           const struct record_cell *cell, const struct log_profile *node)
{
	const struct record *record = r->view.record;
	const struct log_sample sample = {
	        .at = node->at,
	        .total_ns = node->total_ns,
	        .thread = node->thread,
	        .borrowed = node->borrowed,
	        .calibration_ns = ticks_to_ns(r, thread->probe_ticks),
	        .depths_zero = record->problems[PROBLEM_MISSING_END] ? "false" : "true",
	};
	for (uint32_t index = 0; index < STREAMS && record->identity.mode >= MODE_FULL; index++)
		render_stream(r, sample, cell, index);
	for (enum op op = 0; op < OP_LEAF; op++)
		render_hits(r, cell, node, op);
}

static bool is_open(struct rendering *r, const struct record_thread *thread,
                    const struct record_cell *cell)
{
	const struct record_cell *open =
	        thread->running ? record_cell_at(&r->view, thread->current) : NULL;
	while (open > cell)
		open = record_parent(&r->view, open);
	return open == cell && cell->place.borrowed < cell->place.depth;
}

static void render_cell(struct rendering *r, const struct record_thread *thread,
                        const struct record_cell *cell)
{
	const char *names[PATH_DEPTH_LIMIT];
	const struct cell_times *times = &cell->rendered;
	const bool is_root = !cell->place.parent;
	const uint64_t calls =
	        SINCE_RESET(cell, calls) + SINCE_RESET(cell, untimed_calls) + leaf_calls(cell);
	const struct log_profile line = {
	        .at = cell_location(r, cell, names),
	        .total_ns = times->stage_ns,
	        .exclusive_ns = times->exclusive_ns,
	        .inclusive_ns = times->inclusive_ns,
	        .calls = is_root ? thread->lives : calls,
	        .mode = mode_names[r->view.record->identity.mode],
	        .kind = kind_names[cell->place.kind % KINDS],
	        .allocations = cell_allocations(cell),
	        .frees = cell_frees(cell),
	        .bytes = cell_bytes(cell),
	        .probe_ns = round_unsigned(times->probe_ns),
	        .subtree_probe_ns = round_unsigned(times->subtree_probe_ns),
	        .rss_delta_bytes = {cell->rss_delta_bytes,
	                            cell->place.kind == KIND_STAGE && !cell->missed_rss},
	        .open = !r->window && is_open(r, thread, cell),
	        .thread = thread->index,
	        .borrowed = cell->place.borrowed,
	};
	/* A reset leaves empty cells behind. */
	if (!is_root && !line.open && !line.inclusive_ns && times->subtree_probe_ns <= 0 &&
	    !calls && !line.allocations && !line.frees)
		return;
	log_write(&r->out, LOG_PROFILE, &line);
	render_samples(r, thread, cell, &line);
}

void render_tree(struct rendering *r, const struct record_thread *thread)
{
	const struct record *record = r->view.record;
	const uint64_t watched_ns = record->identity.mode == MODE_SAMPLED ? thread->charged_ns : 0;
	const struct record_cell *root = record_at(&r->view, thread->root, sizeof *root);
	const struct log_thread line = {
	        .thread = thread->index,
	        .tid = thread->tid,
	        .name = TERMINATED_COPY(thread->name),
	        .threads = thread->lives,
	        .thread_ns = root ? root->rendered.inclusive_ns : 0,
	        .cpu_ns = {(int64_t)thread->cpu_ns, true},
	        .looks = round_unsigned((double)watched_ns / (double)GREATER(record->jiffy_ns, 1)),
	        .watched_ns = watched_ns,
	        .slow_ns = round_unsigned(ticks_to_ns(r, thread->slow_ticks)),
	        .stalled_ns = round_unsigned(thread->stalled_ns),
	        .blocked_ns = round_unsigned(thread->blocked_ns),
	};
	log_write(&r->out, LOG_THREAD, &line);
	RECORD_EACH (struct record_cell, cell, &r->view, thread->root, place.newer) {
		const struct record_cell *parent = record_parent(&r->view, cell);
		if (parent && !is_top_stage(cell))
			cell->rendered.stage_ns = parent->rendered.stage_ns;
		render_cell(r, thread, cell);
	}
}
