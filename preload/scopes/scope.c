#include "scopes/scope.h"

#include "base/config.h"
#include "sample/budget.h"
#include "scopes/context.h"
#include "scopes/scope_run.h"
#include "scopes/spike.h"
#include "store/store.h"

bool hook_call_begin(struct hook_call *call)
{
	/* The clock is read before all else, since this may be the end of a timed leaf. */
	const uint64_t start =
	        self.thread && self.thread->open_timed_leaves ? clock_now_fenced() : 0;
	*call = (struct hook_call){.thread = thread_enter()};
	if (!call->thread) {
		if (self.thread)
			store_problem(PROBLEM_REENTERED);
		return false;
	}
	call->start = start ? start : clock_now();
	call->floats = arch_hold_floats();
	context_follow_stage(call->thread, call->start);
	return true;
}

void hook_call_end(struct hook_call *call)
{
	struct thread *const thread = call->thread;
	if (call->stack_changed) {
		context_follow_stage(thread, call->start);
		context_tell_watcher(thread);
	}
	struct timed_leaf *const leaf =
	        call->starts_timed_leaf ? &thread->timed_leaves[thread->open_timed_leaves - 1]
	                                : NULL;
	if (leaf)
		thread_read_schedule_if_due(thread, call->start);
	const uint64_t now = leaf ? clock_now_fenced() : clock_now();
	thread_charge_probe(thread, now - call->start);
	arch_restore_floats(&call->floats);
	if (leaf) {
		leaf->start = now;
		leaf->probe_ticks = thread->probe_ticks;
	}
	thread_leave();
}

static enum action begin_leaf(struct hook_call *call, struct cell *cell)
{
	struct thread *const thread = call->thread;
	struct record_stream *const stream = cell_stream(cell, OP_LEAF);
	if (stream->left > 0) {
		stream->left--;
		return ACTION_SAMPLE;
	}
	const struct pending_sample sample = sampler_take(stream, OP_LEAF, &thread->random);
	if (thread->open_timed_leaves == NESTED_TIMED_LEAVES)
		return ACTION_SAMPLE;
	thread->timed_leaves[thread->open_timed_leaves++].sample = sample;
	call->starts_timed_leaf = true;
	return ACTION_TIME_LEAF;
}

static void end_timed_leaf(struct hook_call *call)
{
	struct thread *const thread = call->thread;
	struct timed_leaf *const leaf = &thread->timed_leaves[--thread->open_timed_leaves];
	struct timing timing = {.ticks = call->start - leaf->start,
	                        .own_ticks = thread->probe_ticks - leaf->probe_ticks,
	                        .extra_ticks = record->calibration.leaf_extra};
	/* A leaf may sleep, as a scope may, so only a preemption is taken out. */
	if (clock_ns(timing.ticks) >= SHORTEST_SWITCH_NS) {
		const struct stretch stretch = thread_read_schedule(thread);
		timing.lost_ns = stretch.was_preempted ? stretch.away_ns : 0;
	}
	timer_record(thread->shared, &leaf->sample, timing);
	/* About as much work came before the leaf. */
	if (config.mode == MODE_SAMPLED && !config.period)
		budget_spend(2 * LESSER(clock_ns(clock_now() - call->start), SHORTEST_SWITCH_NS));
}

struct frame *scope_open(struct hook_call *call, const struct name *name, enum opener opener,
                         uint64_t limit_us)
{
	struct thread *const thread = call->thread;
	struct frame *const frame = frames_reserve(thread);
	if (!frame)
		return NULL;
	struct edge spare = {.action = ACTION_IGNORE};
	const struct edge *edge =
	        name->enabled ? tree_edge(thread, self.cell, name, &spare) : &spare;
	struct cell *const cell = edge->action == ACTION_IGNORE ? self.cell : edge->entry.value;
	*frame = (struct frame){.outer = self.cell,
	                        .name = name,
	                        .action = edge->action,
	                        .opener = (uint8_t)opener};
	spike_switch_cell(thread, cell);

	if (edge->action == ACTION_SAMPLE) {
		frame->action = (uint8_t)begin_leaf(call, cell);
	} else if (edge->action == ACTION_COUNT) {
		cell->shared->times.untimed_calls++;
	} else if (edge->action != ACTION_IGNORE) {
		frame_start_clock(frame, cell, call->start);
		if (edge->action == ACTION_TIME_RUN ||
		    self.hooks->slow_reasons & (SLOW_EVERY_RUN | SLOW_SPIKE))
			scope_run_begin(thread, frame, cell, call->start, limit_us);
	}
	self.top = frame + 1;
	thread_set_cell(cell);
	call->stack_changed = frame->action != ACTION_IGNORE;
	return frame;
}

void scope_close_top(struct hook_call *call)
{
	struct thread *const thread = call->thread;
	struct frame *const frame = self.top - 1;
	call->stack_changed |= frame->action != ACTION_IGNORE;
	spike_switch_cell(thread, frame->outer);
	if (frame->action == ACTION_CONTEXT) {
		context_pop(thread, call->start);
		return;
	}
	if (frame->action == ACTION_TIME_LEAF)
		end_timed_leaf(call);
	if (frame->action == ACTION_TIME_RUN)
		scope_run_end(thread, frame, self.timed, call->start);
	if (action_is_timed(frame->action))
		frame_stop_clock(frame, call->start);
	self.top = frame;
	thread_set_cell(frame->outer);
}

static void close_down_to(struct hook_call *call, const struct frame *new_top)
{
	while (self.top > new_top) {
		/* A longjmp through wrapped or instrumented functions is no mistake of the user's.
		 */
		if (self.top[-1].opener < BY_WRAP)
			store_problem(PROBLEM_MISSING_END);
		scope_close_top(call);
	}
	frames_set_past_limit(call->thread, 0);
}

void scope_close(struct hook_call *call, struct frame *frame)
{
	close_down_to(call, frame + 1);
	scope_close_top(call);
}

void scope_close_by(struct hook_call *call, enum opener opener)
{
	if (call->thread->scopes_past_limit) {
		frames_set_past_limit(call->thread, call->thread->scopes_past_limit - 1);
		return;
	}
	for (struct frame *frame = self.top; frame-- > self.base;) {
		if (frame->opener == opener) {
			scope_close(call, frame);
			return;
		}
		/* An end too many must not reach out of its stage or context. */
		const bool is_boundary =
		        frame->opener == BY_CONTEXT || frame->name->kind == KIND_STAGE;
		if (is_boundary && (opener == BY_SCOPE || opener == BY_LEAF))
			break;
	}
	store_problem(PROBLEM_EXTRA_END);
}

void scope_close_all(struct thread *thread)
{
	close_down_to(&(struct hook_call){.thread = thread, .start = clock_now()}, self.base);
}
