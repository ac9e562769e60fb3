/* The lines about the process as a whole, and the order of the rest. */
#include "record/render.h"

#include <string.h>

static const char *const trouble_texts[TROUBLES] = {
        [TROUBLE_MISSING_END] =
                "unbalanced hooks: a scope with a missing end (or left by longjmp) was closed late",
        [TROUBLE_EXTRA_END] = "unbalanced hooks: an end with no matching begin was ignored",
        [TROUBLE_REENTERED] = "a hook that interrupted another (in a signal handler) was dropped",
        [TROUBLE_TOO_DEEP] = "scopes nested past the limit of 262144 were charged to their parent",
        [TROUBLE_NODES] = "node table overflow (131072 a thread, 1024 deep): the rest is in the "
                          "(overflow) row",
        [TROUBLE_NAMES] = "name table overflow (262144): the rest is in the (overflow) row",
        [TROUBLE_COUNTERS] =
                "counter table overflow (131072 a thread): the rest is in the (overflow) row",
        [TROUBLE_SITES] = "site table overflow: the rest is in the (overflow) row",
        [TROUBLE_THREADS] = "threads that found no room in the record were not profiled",
        [TROUBLE_RECORD_FULL] =
                "the record is full: detail was dropped or went to an (overflow) row",
        [TROUBLE_HEAP] = "sampled blocks could not be followed: the heap figures are incomplete",
        [TROUBLE_WRAP_FULL] = "WALLPROF_WRAP ran out of room (4096 functions, 8192 call sites): "
                              "calls went untimed",
};

void put_warning(struct line_writer *out, const char *text, uint64_t count)
{
	put_text(out, "wall.warning");
	field_text(out, "text", text);
	field_nonzero(out, "count", count);
	line_end(out);
}

void put_wrap(struct line_writer *out, const char *pattern, bool found, bool called)
{
	put_text(out, "wall.wrap");
	field_text(out, "name", pattern);
	field_unsigned(out, "found", found);
	field_unsigned(out, "called", called);
	line_end(out);
}

/* Memory that the program holds beyond twice its heap did not come through the allocator. */
static bool rss_is_unexplained(const struct rendering *r)
{
	const struct record *record = r->record;
	double heap = record->heap.peak.sum;
	if (record->identity.stacks == STACKS_OFF)
		RECORD_EACH (const struct record_thread, thread, r->view, record->threads, next)
			RECORD_EACH (const struct record_cell, cell, r->view, thread->root, newer)
				heap += (double)cell_bytes(cell);
	const uint64_t grown =
	        rise_between(record->identity.start_rss_bytes, record->peak_anonymous_bytes);
	return !record->resets && (double)grown > 2 * heap + (32 << 20);
}

static void render_warnings(const struct rendering *r)
{
	const struct record *record = r->record;
	for (size_t i = 0; i < TROUBLES; i++)
		if (record->troubles[i])
			put_warning(r->out, trouble_texts[i], record->troubles[i]);
	RECORD_EACH (const struct record_note, note, r->view, record->notes, next)
		put_warning(r->out, record_text(r->view, note->text), 0);
	if (record->identity.bypassed)
		put_warning(r->out,
		            "the program has its own malloc, which bypasses wallprof: its "
		            "allocator calls are not seen",
		            0);
	else if (rss_is_unexplained(r))
		put_warning(r->out,
		            "malloc does not explain most of the peak RSS: memory from mmap or a "
		            "private allocator is not seen",
		            0);

	for (size_t i = 0; i < RECORD_PATTERNS && record->patterns[i]; i++)
		put_wrap(r->out, record_text(r->view, record->patterns[i]),
		         record->patterns_found >> i & 1, record->patterns_called >> i & 1);
}

static void render_process(const struct rendering *r, uint32_t snapshot, record_offset threads)
{
	const struct record *record = r->record;
	const struct record_identity *id = &record->identity;
	struct line_writer *out = r->out;
	uint64_t thread_ns = 0, lives = 0, preempted = 0;
	RECORD_EACH (const struct record_thread, thread, r->view, threads, next) {
		thread_ns += render_settle(r, thread);
		lives += thread->lives;
		preempted += thread->preempted_ticks;
	}
	char unwinder[sizeof record->unwinder + 1] = "";
	memcpy(unwinder, record->unwinder, sizeof record->unwinder);

	put_text(out, "wall.process");
	field_unsigned(out, "version", LOG_VERSION);
	field_unsigned(out, "pid", id->pid);
	field_unsigned(out, "ppid", id->ppid);
	field_text(out, "exe", id->exe);
	field_text(out, "mode", mode_names[id->mode]);
	field_unsigned(out, "wall_ns", render_ns(r, rise_between(record->since, r->now)));
	field_unsigned(out, "cpu_ns", rise_between(record->cpu_baseline_ns, record->cpu_ns));
	field_unsigned(out, "thread_ns", thread_ns);
	field_unsigned(out, "threads", lives);
	field_nonzero(out, "cores", record->cores);
	field_nonzero(out, "contended_ns", record->contended ? render_ns(r, preempted) + 1 : 0);
	field_nonzero(out, "rss_bytes", record->peak_rss_bytes);
	field_text(out, "host", id->host);
	field_unsigned(out, "start_ns", id->start_ns);
	field_text(out, "build", id->build_id);
	field_text(out, "allocator", id->allocator);
	field_nonzero(out, "bypassed", id->bypassed);
	field_nonzero(out, "period", id->period);
	field_text(out, "stacks", stacks_names[id->stacks]);
	if (*unwinder)
		field_text(out, "unwinder", unwinder);
	field_nonzero(out, "snapshot", snapshot);
	line_end(out);
}

static void render_calibration(const struct rendering *r)
{
	const struct record_calibration *costs = &r->record->calibration;
	double sum = 0, probes = 0;
	RECORD_EACH (const struct record_thread, thread, r->view, r->record->threads, next) {
		sum += thread->probe_ticks * (double)thread->probes;
		probes += (double)thread->probes;
	}
	put_text(r->out, "wall.calibration");
	field_real(r->out, "allocation_ns", probes > 0 ? sum / probes * r->ns_per_tick : 0);
	field_unsigned(r->out, "probes", round_unsigned(probes));
	field_real(r->out, "call_ns", costs->call * r->ns_per_tick);
	field_real(r->out, "flag_ns", costs->flag * r->ns_per_tick);
	field_real(r->out, "scope_inner_ns", costs->scope_inner * r->ns_per_tick);
	field_real(r->out, "scope_outer_ns", costs->scope_outer * r->ns_per_tick);
	field_real(r->out, "leaf_ns", costs->leaf * r->ns_per_tick);
	line_end(r->out);
}

static void render_names(const struct rendering *r)
{
	RECORD_EACH (const struct record_module, module, r->view, r->record->heap.modules, next) {
		char build_id[sizeof module->build_id + 1] = "";
		memcpy(build_id, module->build_id, sizeof module->build_id);
		put_text(r->out, "wall.module");
		field_unsigned(r->out, "module", module->id);
		field_text(r->out, "path", record_text(r->view, module->path));
		field_text(r->out, "build", build_id);
		line_end(r->out);
	}
	RECORD_EACH (const struct record_name, name, r->view, r->record->names, next) {
		const struct record_module *module =
		        record_at(r->view, name->function_module, sizeof *module);
		put_text(r->out, module ? "wall.function" : "wall.name");
		field_text(r->out, "name", record_text(r->view, name->text));
		if (module) {
			field_unsigned(r->out, "module", module->id);
			field_unsigned(r->out, "offset", name->function_offset);
		} else {
			field_text(r->out, "category", record_text(r->view, name->category));
			field_text(r->out, "module", record_text(r->view, name->module_name));
			field_text(r->out, "file", record_text(r->view, name->file));
			field_nonzero(r->out, "line", name->line);
		}
		line_end(r->out);
	}
}

void put_point(struct line_writer *out, const struct record_point *point)
{
	put_text(out, "wall.timeline");
	field_unsigned(out, "end_ns", point->end_ns);
	field_unsigned(out, "watched_ns", round_unsigned(point->watched_ns));
	field_unsigned(out, "allocator_ns", round_unsigned(point->allocator_ns));
	field_unsigned(out, "allocations", point->allocations);
	field_unsigned(out, "bytes", point->bytes);
	field_unsigned(out, "rss_bytes", point->rss_bytes);
	line_end(out);
}

static void render_timeline(const struct rendering *r)
{
	const struct record_point *points =
	        record_at(r->view, r->record->timeline, RECORD_TIMELINE_POINTS * sizeof *points);
	for (size_t i = 0; points && i < r->record->timeline_points && i < RECORD_TIMELINE_POINTS;
	     i++)
		put_point(r->out, &points[i]);
}

uint64_t record_last_seen(struct record_view *view)
{
	const struct record *record = view->record;
	if (record->end_ticks)
		return record->end_ticks;
	uint64_t latest = record->since;
	RECORD_EACH (const struct record_thread, thread, view, record->threads, next) {
		latest += rise_between(latest, thread->last);
		latest += rise_between(latest, thread->alive_at);
	}
	return latest;
}

void record_render(struct record_view *view, uint64_t now, uint32_t snapshot,
                   struct line_writer *out)
{
	static const char *const endings[] = {"unknown", "exit", "exec"};
	const struct record *record = view->record;
	const struct rendering r = {view, record, out, now, record->ns_per_tick};
	const record_offset threads = record->threads;
	const uint32_t state = record->state < RECORD_LOGGED ? record->state : RECORD_RUNNING;

	render_process(&r, snapshot, threads);
	render_calibration(&r);
	render_names(&r);
	RECORD_EACH (const struct record_thread, thread, view, threads, next) {
		render_tree(&r, thread);
		render_events(&r, thread);
	}
	render_spikes(&r);
	render_heap(&r);
	render_timeline(&r);
	render_warnings(&r);

	put_text(out, "wall.end");
	field_unsigned(out, "pid", record->identity.pid);
	field_unsigned(out, "complete", state != RECORD_RUNNING);
	field_text(out, "reason", snapshot && !state ? "snapshot" : endings[state]);
	line_end(out);
}
