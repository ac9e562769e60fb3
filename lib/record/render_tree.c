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

static uint64_t leaf_calls(const struct record_cell *cell)
{
	return stream_count(&cell->counts.streams[OP_LEAF]);
}

/* This is what wallprof added to the cell's own time, apart from the leaves entered from it. */
static double probe_ticks(const struct rendering *r, const struct record_cell *cell)
{
	const struct record_calibration *cost = &r->view.record->calibration;
	const struct record_times *times = &cell->times;
	return (double)times->probe_ticks +
	       (double)(cell_allocations(cell) + cell_frees(cell)) * cost->call +
	       (double)times->child_calls * cost->scope_outer +
	       (double)times->calls * cost->scope_inner + (double)times->untimed_calls * cost->leaf;
}

/* The line has the cell's own figures, and nothing that depends on other cells. */
static struct log_profile own_line(struct rendering *r, enum when when,
                                   const struct record_thread *thread,
                                   const struct record_cell *cell)
{
	const record_offset offset = record_offset_of(&r->view, cell);
	thread = AS_OF(r, when, thread);
	cell = AS_OF(r, when, cell);
	const uint64_t open = thread->running && thread->timed == offset
	                              ? rise_between(thread->timed_since, moment_of(r, when))
	                              : 0;
	return (struct log_profile){
	        .exclusive_ns = whole_ns(r, cell->times.ticks + open),
	        .calls = cell->times.calls + cell->times.untimed_calls + leaf_calls(cell),
	        .allocations = cell_allocations(cell),
	        .frees = cell_frees(cell),
	        .bytes = cell_bytes(cell),
	        .probe_ns = round_unsigned(ticks_to_ns(r, probe_ticks(r, cell))),
	        .rss_delta_bytes = {cell->rss_delta_bytes,
	                            cell->place.kind == KIND_STAGE && !cell->missed_rss}};
}

static struct log_profile cell_line(struct rendering *r, const struct record_thread *thread,
                                    const struct record_cell *cell)
{
	struct log_profile line = own_line(r, NOW, thread, cell);
	const struct log_profile then = own_line(r, THEN, thread, cell);
	log_subtract(LOG_PROFILE, &line, &then);
	return line;
}

uint64_t copy_cell_times(struct rendering *r, const struct record_thread *thread)
{
	const struct record_calibration *cost = &r->view.record->calibration;
	const record_offset newest = thread->newest_cell;
	RECORD_EACH (struct record_cell, cell, &r->view, newest, place.older)
		cell->rendered = (struct cell_times){0};
	/* Children are newer than their parents, so their sums are complete when they are added. */
	RECORD_EACH (struct record_cell, cell, &r->view, newest, place.older) {
		struct cell_times *times = &cell->rendered;
		const struct log_profile own = cell_line(r, thread, cell);
		times->exclusive_ns = own.exclusive_ns;
		times->inclusive_ns += times->exclusive_ns;
		times->stage_ns += times->exclusive_ns;
		times->probe_ns += (double)own.probe_ns;
		times->subtree_probe_ns += times->probe_ns;

		struct record_cell *parent = record_parent(&r->view, cell);
		if (!parent)
			return times->inclusive_ns;
		struct cell_times *above = &parent->rendered;
		const uint64_t leaves =
		        rise_between(leaf_calls(AS_OF(r, THEN, cell)), leaf_calls(cell));
		above->probe_ns += ticks_to_ns(r, (double)leaves * cost->leaf);
		above->subtree_probe_ns += times->subtree_probe_ns;
		above->inclusive_ns += times->inclusive_ns;
		if (!is_top_stage(cell))
			above->stage_ns += times->stage_ns;
	}
	return 0;
}

/* A stream has a stratum of each weight that it has sampled at. */
struct stratum_key {
	const struct record_cell *cell;
	uint32_t stream, weight;
};

/* The calls since the last sample belong to the stratum of the gap that they are in. */
static struct log_sample stratum_line(struct rendering *r, enum when when, struct stratum_key key)
{
	const double ns = ticks_to_ns(r, 1);
	const struct record_stream *stream = &AS_OF(r, when, key.cell)->counts.streams[key.stream];
	struct record_stratum found = {0};
	uint64_t in_gap = stream_count(stream);
	RECORD_EACH (const struct record_stratum, stratum, &r->view,
	             key.cell->counts.streams[key.stream].strata, next) {
		const struct record_stratum copy = *AS_OF(r, when, stratum);
		in_gap = rise_between(copy.events, in_gap);
		if (copy.weight == key.weight)
			found = copy;
	}
	const bool is_present_weight = key.weight == (stream->weight ? stream->weight : 1);
	return (struct log_sample){.events = found.events + (is_present_weight ? in_gap : 0),
	                           .samples = found.samples,
	                           .raw_ns = whole_ns(r, found.raw),
	                           .corrected_ns = (double)round_signed(found.corrected * ns),
	                           .squares_ns2 = found.squares * ns * ns,
	                           .cubes_ns3 = found.cubes * ns * ns * ns,
	                           .preempted = found.preempted};
}

/* `line` has the keys that all of the stream's strata share. */
static void render_stratum(struct rendering *r, struct log_sample line, struct stratum_key key)
{
	const struct log_sample now = stratum_line(r, NOW, key), then = stratum_line(r, THEN, key);
	log_add(LOG_SAMPLE, &line, &now);
	log_subtract(LOG_SAMPLE, &line, &then);
	/* Either moment may have come between a sample and its events. */
	line.events = GREATER(line.events, line.samples);
	line.squares_ns2 = GREATER(line.squares_ns2, 0);
	line.weight = key.weight;
	if (line.samples)
		line.calibration_ns =
		        ((double)line.raw_ns - line.corrected_ns) / (double)line.samples;
	if (line.events)
		log_write(&r->out, LOG_SAMPLE, &line);
}

static void render_stream(struct rendering *r, struct log_sample line,
                          const struct record_cell *cell, uint32_t index)
{
	const struct record_stream *stream = &cell->counts.streams[index];
	const uint32_t present = stream->weight ? stream->weight : 1;
	if (index != OP_LEAF) {
		line.at.of_allocator = true;
		line.op = op_names[index == STREAM_TRIM ? OP_FREE : index];
	}
	RECORD_EACH (const struct record_stratum, stratum, &r->view, stream->strata, next)
		if (stratum->weight != present)
			render_stratum(r, line, (struct stratum_key){cell, index, stratum->weight});
	render_stratum(r, line, (struct stratum_key){cell, index, present});
}

static struct log_observed hits_line(const struct rendering *r, const struct record_cell *cell,
                                     enum op op)
{
	const struct record_hits *hits = &cell->hits[op];
	const double count_ticks =
	        (double)stream_count(&cell->counts.streams[op]) * r->view.record->calibration.call;
	return (struct log_observed){.op = op_names[op],
	                             .hits = hits->count,
	                             .allocator_ns = (double)round_unsigned(hits->ns.sum),
	                             .squares_ns2 = hits->ns.variance,
	                             .count_ns = round_unsigned(ticks_to_ns(r, count_ticks))};
}

static void render_hits(struct rendering *r, const struct record_cell *cell,
                        const struct log_profile *node, enum op op)
{
	struct log_observed line = hits_line(r, cell, op);
	const struct log_observed then = hits_line(r, AS_OF(r, THEN, cell), op);
	log_subtract(LOG_OBSERVED, &line, &then);
	line.at = node->at;
	line.total_ns = node->total_ns;
	line.thread = node->thread;
	line.borrowed = node->borrowed;
	if (line.hits)
		log_write(&r->out, LOG_OBSERVED, &line);
}

/* The cell's wall.sample and wall.observed lines say where they are as its wall.profile does. */
static void render_samples(struct rendering *r, const struct record_thread *thread,
                           const struct record_cell *cell, const struct log_profile *node)
{
	const struct record *record = r->view.record;
	const bool lacks_end = record->problems[PROBLEM_MISSING_END] >
	                       AS_OF(r, THEN, record)->problems[PROBLEM_MISSING_END];
	const struct log_sample sample = {
	        .at = node->at,
	        .total_ns = node->total_ns,
	        .thread = node->thread,
	        .borrowed = node->borrowed,
	        .calibration_ns = ticks_to_ns(r, thread->probe_ticks),
	        .depths_zero = lacks_end ? "false" : "true",
	};
	for (uint32_t index = 0; index < STREAMS && r->identity->mode >= MODE_FULL; index++)
		render_stream(r, sample, cell, index);
	for (enum op op = 0; op < OP_LEAF; op++)
		render_hits(r, cell, node, op);
}

static bool is_open(struct rendering *r, const struct record_thread *thread,
                    const struct record_cell *cell)
{
	/* A cell that is newer than the view is not damage. */
	const bool is_in_view = thread->current + sizeof *cell <= r->view.size;
	const struct record_cell *open =
	        thread->running && is_in_view ? record_at(&r->view, thread->current, sizeof *open)
	                                      : NULL;
	while (open > cell)
		open = record_parent(&r->view, open);
	return open == cell && cell->place.borrowed < cell->place.depth;
}

uint64_t lives_of(struct rendering *r, const struct record_thread *thread)
{
	const struct record_thread *then = AS_OF(r, THEN, thread);
	return rise_between(then->lives, thread->lives) + (then->running ? 1 : 0);
}

static void render_cell(struct rendering *r, const struct record_thread *thread,
                        const struct record_cell *cell)
{
	const char *names[PATH_DEPTH_LIMIT];
	const struct cell_times *times = &cell->rendered;
	const bool is_root = !cell->place.parent;
	struct log_profile line = cell_line(r, thread, cell);
	line.at = cell_location(r, cell, names);
	line.total_ns = times->stage_ns;
	line.exclusive_ns = times->exclusive_ns;
	line.inclusive_ns = times->inclusive_ns;
	line.calls = is_root ? lives_of(r, thread) : line.calls;
	line.mode = mode_names[r->identity->mode];
	line.kind = kind_names[cell->place.kind % KINDS];
	line.probe_ns = round_unsigned(times->probe_ns);
	line.subtree_probe_ns = round_unsigned(times->subtree_probe_ns);
	line.open = !r->window && is_open(r, thread, cell);
	line.thread = thread->index;
	line.borrowed = cell->place.borrowed;
	/* A cell may have been used only before the log's time. */
	if (!is_root && !line.open && !line.inclusive_ns && times->subtree_probe_ns <= 0 &&
	    !line.calls && !line.allocations && !line.frees)
		return;
	log_write(&r->out, LOG_PROFILE, &line);
	render_samples(r, thread, cell, &line);
}

static struct log_thread thread_line(const struct rendering *r, const struct record_thread *thread)
{
	return (struct log_thread){
	        .cpu_ns = {(int64_t)thread->cpu_ns, true},
	        .watched_ns = r->identity->mode == MODE_SAMPLED ? thread->charged_ns : 0,
	        .slow_ns = round_unsigned(ticks_to_ns(r, thread->slow_ticks)),
	        .stalled_ns = round_unsigned(thread->stalled_ns),
	        .blocked_ns = round_unsigned(thread->blocked_ns)};
}

void render_tree(struct rendering *r, const struct record_thread *thread)
{
	const struct record_cell *root = record_at(&r->view, thread->root, sizeof *root);
	struct log_thread line = thread_line(r, thread);
	const struct log_thread then = thread_line(r, AS_OF(r, THEN, thread));
	log_subtract(LOG_THREAD, &line, &then);
	line.thread = thread->index;
	line.tid = thread->tid;
	line.name = TERMINATED_COPY(thread->name);
	line.threads = lives_of(r, thread);
	line.thread_ns = root ? root->rendered.inclusive_ns : 0;
	line.looks = round_unsigned((double)line.watched_ns /
	                            (double)GREATER(r->view.record->jiffy_ns, 1));
	log_write(&r->out, LOG_THREAD, &line);
	RECORD_EACH (struct record_cell, cell, &r->view, thread->root, place.newer) {
		const struct record_cell *parent = record_parent(&r->view, cell);
		if (parent && !is_top_stage(cell))
			cell->rendered.stage_ns = parent->rendered.stage_ns;
		render_cell(r, thread, cell);
	}
}
