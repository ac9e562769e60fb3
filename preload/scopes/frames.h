/* The fast paths that push and pop a thread's frames, for an edge that is known and needs no more.
 *
 * They call no function and use no vector register, which wrapped calls rely on. Whatever they
 * decline goes to scope.h. */
#pragma once

#include "state/tree.h"

INLINE void flat_open(struct record_flat *flat, uint64_t now)
{
	if (likely(flat->depth++ == 0))
		flat->since = now;
}

INLINE void flat_close(struct record_flat *flat, uint64_t now)
{
	if (likely(--flat->depth == 0))
		flat->ticks += now - flat->since;
}

INLINE void frame_start_clock(struct frame *frame, struct cell *cell, uint64_t now)
{
	frame->outer_timed = self.timed;
	frame->outer_timed->shared->times.child_calls++;
	cell->shared->times.calls++;
	flat_open(cell->flat, now);
	thread_switch_clock(cell, now);
}

INLINE void frame_stop_clock(const struct frame *frame, uint64_t now)
{
	flat_close(self.timed->flat, now);
	thread_switch_clock(frame->outer_timed, now);
}

INLINE bool action_is_timed(enum action action)
{
	return action == ACTION_TIME || action == ACTION_TIME_RUN;
}

/* Returns the new frame, or null unless `edge` is that of `name` and has this action. */
INLINE struct frame *frame_push_as(const struct edge *edge, const struct name *name,
                                   enum action action, enum opener opener)
{
	struct frame *const frame = self.top;
	if (unlikely(!edge) || unlikely(edge->entry.b != (uintptr_t)name) ||
	    unlikely(edge->action != action) || unlikely(self.busy | self.hooks->slow_reasons) ||
	    unlikely(frame == self.limit))
		return NULL;
	struct cell *const cell = edge->entry.value;
	if (action == ACTION_SAMPLE && unlikely(cell_stream(cell, OP_LEAF)->left <= 0))
		return NULL;
	thread_resume();
	frame->outer = self.cell;
	frame->name = name;
	frame->action = (uint8_t)action;
	frame->opener = (uint8_t)opener;
	self.top = frame + 1;
	thread_set_cell(cell);
	if (action == ACTION_SAMPLE)
		cell_stream(cell, OP_LEAF)->left--;
	else if (action == ACTION_TIME)
		frame_start_clock(frame, cell, arch_ticks());
	else
		cell->shared->times.untimed_calls++;
	thread_leave();
	return frame;
}

/* This takes any action. It looks the edge up, and leaves a shortcut to it for the next time. */
INLINE struct frame *frame_push(const struct name *name, enum opener opener)
{
	struct cell *const from = own_cell();
	const struct edge **const shortcut = &from->shortcuts[name->serial % EDGE_SHORTCUTS];
	const struct edge *edge = *shortcut;
	if (unlikely(!edge) || unlikely(edge->entry.b != (uintptr_t)name)) {
		edge = hash_find((uintptr_t)from, (uintptr_t)name);
		if (!edge)
			return NULL;
		*shortcut = edge;
	}
	if (likely(edge->action == ACTION_TIME))
		return frame_push_as(edge, name, ACTION_TIME, opener);
	if (edge->action == ACTION_SAMPLE)
		return frame_push_as(edge, name, ACTION_SAMPLE, opener);
	return frame_push_as(edge, name, ACTION_COUNT, opener);
}

/* Closes the top frame, which must exist, if it has this action. */
INLINE bool frame_pop_as(enum action action)
{
	struct frame *const frame = self.top - 1;
	if (unlikely(frame->action != action) || unlikely(self.busy | own_hooks()->slow_reasons))
		return false;
	thread_resume();
	if (action == ACTION_TIME)
		frame_stop_clock(frame, arch_ticks());
	self.top = frame;
	thread_set_cell(frame->outer);
	thread_leave();
	return true;
}

INLINE bool frame_pop(void)
{
	return frame_pop_as(ACTION_TIME) || frame_pop_as(ACTION_SAMPLE) ||
	       frame_pop_as(ACTION_COUNT);
}

/* Returns the top frame if that sort of hook opened it, or null. */
INLINE struct frame *frame_on_top(enum opener opener)
{
	return self.top > self.base && self.top[-1].opener == opener ? self.top - 1 : NULL;
}

/* Returns the place for one more frame, or null if the stack is at its limit. */
struct frame *frames_reserve(struct thread *thread);
/* Scopes that found no frame are counted, so that their ends close no other. */
void frames_set_past_limit(struct thread *thread, uint32_t count);
