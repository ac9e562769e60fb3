#include "scopes/scope_run.h"

#include "base/config.h"
#include "base/system.h"
#include "base/warn.h"
#include "log/writer.h"
#include "scopes/spike.h"
#include "scopes/trace.h"
#include "state/main_stage.h"
#include "store/store.h"

#include <sys/single_threaded.h>

/* Reading RSS takes a descriptor, which no other thread and no signal handler may notice. Returns 0
 * if it is not known. */
static uint64_t read_rss_bytes(void)
{
	uint64_t mask;
	const struct record_notes *const notes = OBJECT_AT(struct record_notes, record->notes);
	if (!__libc_single_threaded && !config.verbose)
		return notes ? notes->rss_bytes : 0;
	if (!system_block_signals(&mask))
		return 0;
	const uint64_t bytes = system_rss_bytes();
	system_restore_signals(mask);
	return bytes;
}

/* Reading RSS takes microseconds, so stages that follow each other closely share a reading. */
static uint64_t recent_rss_bytes(struct thread *thread, uint64_t now)
{
	enum { SHARED_FOR_NS = 50000 };
	if (!thread->rss_read_at || clock_ns(now - thread->rss_read_at) > SHARED_FOR_NS) {
		thread->rss_bytes = read_rss_bytes();
		thread->rss_read_at = clock_now();
	}
	return thread->rss_bytes;
}

void scope_run_resume(struct thread *thread, struct frame *frame, const struct cell *cell)
{
	frame->action = ACTION_TIME_RUN;
	if (frame->name->kind != KIND_STAGE)
		return;
	thread->own_stages++;
	frame->is_main_stage = thread->is_main && !main_stage();
	if (frame->is_main_stage)
		main_stage_set(cell->path);
}

void scope_run_begin(struct thread *thread, struct frame *frame, const struct cell *cell,
                     uint64_t now, uint64_t limit_us)
{
	const struct record_place *place = &cell->place;
	scope_run_resume(thread, frame, cell);
	frame->start = now;
	frame->work_start = now - thread->probe_ticks;
	if (place->kind == KIND_STAGE)
		frame->rss_bytes = recent_rss_bytes(thread, now);
	spike_step_begin(thread, place->name, frame->work_start);
	if (frame->name->is_spike)
		spike_begin(thread, frame, place->name, limit_us);
	else if (frame->name->kind == KIND_STAGE && config.spike_us)
		spike_begin(thread, frame, place->name, config.spike_us);
}

static void add_to_histogram(struct record_flat *flat, uint64_t ns)
{
	const uint32_t bucket = histogram_bucket(ns);
	const uint32_t first = bucket - bucket % OCTAVE_BUCKETS;
	flat->longest_ns = GREATER(flat->longest_ns, ns);
	STORE_EACH (struct record_octave, octave, flat->octaves, next) {
		if (octave->first_bucket == first) {
			octave->counts[bucket - first]++;
			return;
		}
	}
	struct record_octave *octave = store_take(sizeof *octave);
	if (!octave)
		return;
	octave->first_bucket = first;
	octave->counts[bucket - first] = 1;
	store_push(&flat->octaves, octave, &octave->next);
}

static void print_run(const struct path *path, uint64_t ns, uint64_t rss_bytes)
{
	enum { DEEPEST_INDENT = 16 };
	char text[96];
	struct writer out = WRITER(text);
	put_text(&out, "time: ");
	put_fixed(&out, (ns + 500000) / 1000000, 3, 7);
	put_text(&out, " s; rss: ");
	put_fixed(&out, rss_bytes * 10 >> 20, 1, 7);
	put_text(&out, " MiB");
	for (uint32_t depth = 0; depth < LESSER(path->depth, DEEPEST_INDENT); depth++)
		put_text(&out, "  ");
	warn(writer_string(&out), path->name->text->chars);
}

static void leave_stage(struct thread *thread, const struct frame *frame)
{
	if (frame->name->kind == KIND_STAGE)
		thread->own_stages--;
	if (frame->is_main_stage)
		main_stage_set(NULL);
}

void scope_run_abandon(struct thread *thread, const struct frame *frame)
{
	leave_stage(thread, frame);
	spike_abandon(thread);
}

void scope_run_end(struct thread *thread, const struct frame *frame, struct cell *cell,
                   uint64_t now)
{
	leave_stage(thread, frame);
	if (!frame->start)
		return;
	const struct record_place *place = &cell->place;
	const bool is_stage = place->kind == KIND_STAGE;
	const uint64_t work_end = now - thread->probe_ticks;
	const uint64_t ns = round_unsigned(clock_ns(work_end - frame->work_start));
	spike_step_end(thread, work_end);
	if (frame->name->kind == KIND_STAGE || frame->name->is_spike)
		add_to_histogram(cell->flat, GREATER(ns, 1));
	if (is_stage && !(frame->rss_bytes && recent_rss_bytes(thread, now)))
		cell->shared->missed_rss = true;
	else if (is_stage && cell->flat->depth == 1) /* A recursive run must not count twice. */
		cell->shared->rss_delta_bytes += (int64_t)(thread->rss_bytes - frame->rss_bytes);
	if (config.trace)
		trace_add(thread, (struct record_event){.start = frame->start,
		                                        .ticks = now - frame->start,
		                                        .name = place->name,
		                                        .kind = place->kind});
	if (config.verbose & (is_stage ? VERBOSE_STAGES : VERBOSE_SCOPES) &&
	    frame->name->kind != KIND_LEAF)
		print_run(cell->path, ns, recent_rss_bytes(thread, now));
}
