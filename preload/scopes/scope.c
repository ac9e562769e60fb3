#include "scopes/scope.h"

#include "scopes/context.h"
#include "scopes/scope_run.h"
#include "scopes/spike.h"
#include "store/store.h"

#include <string.h>

bool visit_begin(struct visit *visit)
{
	/* First of all, since this may be the end of a timed leaf. */
	const uint64_t start = self.thread && self.thread->open_laps ? clock_now_fenced() : 0;
	*visit = (struct visit){.thread = thread_enter()};
	if (!visit->thread) {
		if (self.thread)
			store_trouble(TROUBLE_REENTERED);
		return false;
	}
	visit->start = start ? start : clock_now();
	visit->floats = arch_hold_floats();
	context_follow(visit->thread, visit->start);
	return true;
}

void visit_end(struct visit *visit)
{
	struct thread *const thread = visit->thread;
	if (visit->changed) {
		context_follow(thread, visit->start);
		context_announce(thread);
	}
	struct leaf_lap *const leaf =
	        visit->starts_lap ? &thread->laps[thread->open_laps - 1] : NULL;
	if (leaf)
		stopwatch_prepare(&thread->stopwatch, &leaf->lap, leaf->ticket.weight,
		                  visit->start);
	arch_restore_floats(&visit->floats);
	const uint64_t now = leaf ? clock_now_fenced() : clock_now();
	thread_charge_probe(thread, now - visit->start);
	if (leaf) {
		leaf->lap.start = now;
		leaf->probe_ticks = thread->probe_ticks;
	}
	thread_leave();
}

struct frame *scope_reserve(struct thread *thread)
{
	if (self.top < self.limit)
		return self.top;
	if (!thread->many_frames)
		thread->many_frames = system_map(FRAME_LIMIT * sizeof(struct frame));
	if (!thread->many_frames || self.base == thread->many_frames) {
		store_trouble(TROUBLE_TOO_DEEP);
		return NULL;
	}
	self.base = memcpy(thread->many_frames, thread->first_frames, sizeof thread->first_frames);
	self.top = self.base + FIRST_FRAMES;
	self.limit = self.base + FRAME_LIMIT;
	return self.top;
}

void scope_add_excess(struct thread *thread)
{
	thread->excess++;
	thread_detour(thread, DETOUR_TOO_DEEP, true);
}

static enum action enter_leaf(struct visit *visit, struct record_cell *cell)
{
	struct thread *const thread = visit->thread;
	struct record_stream *const stream = &cell->meter.streams[STREAM_LEAF];
	if (stream->left > 0) {
		stream->left--;
		return ACTION_SAMPLE;
	}
	const struct ticket ticket = sampler_take(&thread->sampler, stream, BUDGET_LEAVES);
	if (thread->open_laps == NESTED_LAPS)
		return ACTION_SAMPLE;
	thread->laps[thread->open_laps++].ticket = ticket;
	visit->starts_lap = true;
	return ACTION_LAP;
}

static void finish_lap(struct visit *visit)
{
	struct thread *const thread = visit->thread;
	struct leaf_lap *const leaf = &thread->laps[--thread->open_laps];
	const uint64_t inner_probes = thread->probe_ticks - leaf->probe_ticks;
	const double calibration = thread->shared->probe_ticks + record->calibration.leaf_extra;
	uint64_t ticks = visit->start - leaf->lap.start;
	const bool sound =
	        stopwatch_check(&thread->stopwatch, &leaf->lap, &ticks) && ticks >= inner_probes;
	sampler_record(&leaf->ticket, sound, ticks - inner_probes, calibration);
	sampler_refresh_probe(thread->shared, &leaf->ticket);
	thread_pay_sample(thread, BUDGET_LEAVES, &leaf->ticket, visit->start);
}

struct frame *scope_push(struct visit *visit, const struct name *name, enum opener opener,
                         uint64_t limit_us)
{
	struct thread *const thread = visit->thread;
	struct frame *const frame = scope_reserve(thread);
	if (!frame)
		return NULL;
	struct edge spare = {.action = ACTION_IGNORE};
	const struct edge *edge =
	        name->enabled ? tree_edge(thread, self.cell, name, &spare) : &spare;
	struct record_cell *const cell =
	        edge->action == ACTION_IGNORE ? self.cell : edge->entry.value;
	*frame = (struct frame){.outer = self.cell,
	                        .name = name,
	                        .action = edge->action,
	                        .opener = (uint8_t)opener};
	spike_switch_cell(thread, cell);

	if (edge->action == ACTION_SAMPLE) {
		frame->action = (uint8_t)enter_leaf(visit, cell);
	} else if (edge->action == ACTION_COUNT) {
		cell->costs.folds++;
	} else if (edge->action != ACTION_IGNORE) {
		scope_start_clock(frame, cell, visit->start);
		if (edge->action == ACTION_WATCH ||
		    self.shared->detour & (DETOUR_WATCHED | DETOUR_SPIKE))
			watch_begin(thread, frame, cell, visit->start, limit_us);
	}
	self.top = frame + 1;
	thread_set_cell(cell);
	visit->changed = frame->action != ACTION_IGNORE;
	return frame;
}

void scope_pop(struct visit *visit)
{
	struct thread *const thread = visit->thread;
	struct frame *const frame = self.top - 1;
	visit->changed = visit->changed || frame->action != ACTION_IGNORE;
	spike_switch_cell(thread, frame->outer);
	if (frame->action == ACTION_CONTEXT) {
		context_pop(thread, visit->start);
		return;
	}
	if (frame->action == ACTION_LAP)
		finish_lap(visit);
	if (frame->action == ACTION_WATCH)
		watch_end(thread, frame, thread_timed(), visit->start);
	if (frame->action == ACTION_TIME || frame->action == ACTION_WATCH)
		scope_stop_clock(frame, visit->start);
	self.top = frame;
	thread_set_cell(frame->outer);
}

static void close_missing(struct visit *visit, const struct frame *new_top)
{
	while (self.top > new_top) {
		/* longjmp through wrapped or instrumented functions is no mistake of the user's. */
		if (self.top[-1].opener < BY_WRAP)
			store_trouble(TROUBLE_MISSING_END);
		scope_pop(visit);
	}
	if (visit->thread->excess) {
		visit->thread->excess = 0;
		thread_detour(visit->thread, DETOUR_TOO_DEEP, false);
	}
}

void scope_close(struct visit *visit, struct frame *frame)
{
	close_missing(visit, frame + 1);
	scope_pop(visit);
}

void scope_close_by(struct visit *visit, enum opener opener)
{
	if (visit->thread->excess) {
		if (--visit->thread->excess == 0)
			thread_detour(visit->thread, DETOUR_TOO_DEEP, false);
		return;
	}
	for (struct frame *frame = self.top; frame-- > self.base;) {
		if (frame->opener == opener) {
			scope_close(visit, frame);
			return;
		}
		/* An end too many must not reach out of its stage or context. */
		const bool is_wall = frame->opener == BY_CONTEXT || frame->name->kind == KIND_STAGE;
		if (is_wall && (opener == BY_SCOPE || opener == BY_LEAF))
			break;
	}
	store_trouble(TROUBLE_EXTRA_END);
}

void scope_close_all(struct thread *thread)
{
	close_missing(&(struct visit){.thread = thread, .start = clock_now()}, self.base);
}
