#include "scopes/scope_run.h"

#include "base/config.h"
#include "scopes/spike.h"
#include "store/store.h"

/* Reading RSS takes microseconds, so stages that follow each other closely share a reading. */
static uint64_t recent_rss_bytes(struct thread *thread, uint64_t now)
{
	if (clock_ns(now - thread->rss_read_at) > 50000) {
		thread->rss_bytes = system_rss_bytes();
		thread->rss_read_at = clock_now();
	}
	return thread->rss_bytes;
}

static void open_stage(struct thread *thread, struct frame *frame, const struct record_cell *cell)
{
	thread->pins++;
	frame->leads = thread->is_main && !threads_stage();
	if (frame->leads)
		threads_set_stage(cell->path);
}

void watch_resume(struct thread *thread, struct frame *frame, const struct record_cell *cell)
{
	frame->action = ACTION_WATCH;
	frame->start = 0;
	open_stage(thread, frame, cell);
}

void watch_begin(struct thread *thread, struct frame *frame, struct record_cell *cell, uint64_t now,
                 uint64_t limit_us)
{
	const bool is_stage = frame->name->kind == KIND_STAGE;
	frame->action = ACTION_WATCH;
	frame->start = now;
	frame->work_start = now - thread->probe_ticks;
	if (is_stage)
		open_stage(thread, frame, cell);
	if (cell->kind == KIND_STAGE)
		frame->rss_bytes = recent_rss_bytes(thread, now);
	spike_step_begin(thread, cell->name, frame->work_start);
	if (frame->name->is_spike)
		spike_begin(thread, frame, cell->name, limit_us);
	else if (is_stage && config.spike_us)
		spike_begin(thread, frame, cell->name, config.spike_us);
}

static void add_to_histogram(struct record_flat *flat, uint64_t ns)
{
	const uint32_t bucket = histogram_bucket(ns), first = bucket - bucket % OCTAVE_BUCKETS;
	struct record_octave *octave = object_at(flat->octaves);
	while (octave && octave->first_bucket != first)
		octave = object_at(octave->next);
	if (!octave && (octave = store_take(sizeof *octave))) {
		octave->first_bucket = first;
		store_push(&flat->octaves, octave, &octave->next);
	}
	if (octave)
		octave->counts[bucket - first]++;
	if (ns > flat->longest_ns)
		flat->longest_ns = ns;
}

void watch_trace(struct record_thread *shared, record_offset name, enum kind kind, uint64_t start,
                 uint64_t ticks)
{
	if (!shared->trace)
		shared->trace =
		        offset_of(store_take(RECORD_TRACE_EVENTS * sizeof(struct record_event)));
	struct record_event *ring = object_at(shared->trace);
	if (!ring)
		return;
	ring[shared->trace_events % RECORD_TRACE_EVENTS] =
	        (struct record_event){start, ticks, name, kind};
	shared->trace_events++;
}

static void print_pass(const struct record_cell *cell, uint64_t ns, uint64_t rss_bytes)
{
	char text[320];
	struct line_writer out = {.buffer = text, .size = sizeof text - 1};
	put_text(&out, "wallprof: time: ");
	put_fixed(&out, (ns + 500000) / 1000000, 3, 7);
	put_text(&out, " s; rss: ");
	put_fixed(&out, rss_bytes * 10 >> 20, 1, 7);
	put_text(&out, " MiB  ");
	for (uint32_t depth = 1; depth < cell->depth && depth < 16; depth++)
		put_text(&out, "  ");
	put_printable(&out, cell->path->name->text->chars);
	text[out.used] = '\n';
	system_write_stderr(text, out.used + 1);
}

static void close_stage(struct thread *thread, const struct frame *frame)
{
	thread->pins -= frame->name->kind == KIND_STAGE;
	if (frame->leads)
		threads_set_stage(NULL);
}

void watch_abandon(struct thread *thread, const struct frame *frame)
{
	close_stage(thread, frame);
	spike_abandon(thread);
}

void watch_end(struct thread *thread, struct frame *frame, struct record_cell *cell, uint64_t now)
{
	close_stage(thread, frame);
	if (!frame->start)
		return;
	const bool is_stage = cell->kind == KIND_STAGE;
	const uint64_t work_end = now - thread->probe_ticks,
	               ns = clock_ns(work_end - frame->work_start);
	spike_step_end(thread, work_end);
	if (frame->name->kind == KIND_STAGE || frame->name->is_spike)
		add_to_histogram(cell->flat, ns ? ns : 1);
	if (is_stage && frame->rss_bytes && recent_rss_bytes(thread, now) && cell->flat->depth == 1)
		cell->rss_delta_bytes += (int64_t)(thread->rss_bytes - frame->rss_bytes);
	if (config.trace)
		watch_trace(thread->shared, cell->name, cell->kind, frame->start,
		            now - frame->start);
	if (config.verbose & (is_stage ? VERBOSE_STAGES : VERBOSE_SCOPES) &&
	    frame->name->kind != KIND_LEAF)
		print_pass(cell, ns, recent_rss_bytes(thread, now));
}
