/* Entering and leaving stages, scopes and leaves.
 *
 * The fast paths below handle a known edge with nothing to watch. They call no function and use no
 * vector register, which wrapped calls rely on. Whatever they decline goes to scope.c. */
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

INLINE void scope_start_clock(struct frame *frame, struct record_cell *cell, uint64_t now)
{
	frame->outer_timed = thread_timed();
	frame->outer_timed->costs.departures++;
	cell->costs.calls++;
	flat_open(cell->flat, now);
	thread_transition(cell, now);
}

INLINE void scope_stop_clock(const struct frame *frame, uint64_t now)
{
	flat_close(thread_timed()->flat, now);
	thread_transition(frame->outer_timed, now);
}

/* What a macro hands back to close its frame: never 0. */
INLINE uint32_t scope_token(const struct frame *top)
{
	return (uint32_t)((const char *)top - (const char *)self.base);
}

/* Returns the new frame, or null unless `edge` exists, has this action and needs nothing more. */
INLINE struct frame *scope_cross(const struct edge *edge, const struct name *name,
                                 enum action action, enum opener opener)
{
	struct frame *const frame = self.top;
	struct record_thread *const shared = self.shared;
	if (unlikely(!edge) || unlikely(edge->entry.b != (uintptr_t)name) ||
	    unlikely(edge->action != action) || unlikely(self.busy | shared->detour) ||
	    unlikely(frame == self.limit))
		return NULL;
	struct record_cell *const cell = edge->entry.value;
	if (action == ACTION_SAMPLE && unlikely(cell->meter.streams[STREAM_LEAF].left <= 0))
		return NULL;
	thread_resume();
	frame->outer = self.cell;
	frame->name = name;
	frame->action = (uint8_t)action;
	frame->opener = (uint8_t)opener;
	self.top = frame + 1;
	self.cell = cell;
	shared->current = (uintptr_t)cell;
	if (action == ACTION_SAMPLE)
		cell->meter.streams[STREAM_LEAF].left--;
	else if (action == ACTION_TIME)
		scope_start_clock(frame, cell, arch_ticks());
	else
		cell->costs.folds++;
	thread_leave();
	return frame;
}

/* The same for any action, and without a shortcut, which it leaves for the next time. */
INLINE struct frame *scope_enter_quickly(const struct name *name, enum opener opener)
{
	struct record_cell *const from = self.cell;
	const struct edge **const shortcut = &from->shortcuts[name->serial % CELL_SHORTCUTS];
	const struct edge *edge = *shortcut;
	if (unlikely(!edge) || unlikely(edge->entry.b != (uintptr_t)name)) {
		if (!(edge = (const struct edge *)map_find((uintptr_t)from, (uintptr_t)name)))
			return NULL;
		*shortcut = edge;
	}
	if (likely(edge->action == ACTION_TIME))
		return scope_cross(edge, name, ACTION_TIME, opener);
	if (edge->action == ACTION_SAMPLE)
		return scope_cross(edge, name, ACTION_SAMPLE, opener);
	return scope_cross(edge, name, ACTION_COUNT, opener);
}

/* Closes the top frame, which must exist, unless it has another action or needs more. */
INLINE bool scope_return(enum action action)
{
	struct frame *const frame = self.top - 1;
	struct record_thread *const shared = self.shared;
	if (unlikely(frame->action != action) || unlikely(self.busy | shared->detour))
		return false;
	thread_resume();
	if (action == ACTION_TIME)
		scope_stop_clock(frame, arch_ticks());
	self.top = frame;
	self.cell = frame->outer;
	shared->current = (uintptr_t)frame->outer;
	thread_leave();
	return true;
}

INLINE bool scope_leave_quickly(void)
{
	return scope_return(ACTION_TIME) || scope_return(ACTION_SAMPLE) ||
	       scope_return(ACTION_COUNT);
}

/* A slow hook's visit: it is busy in between, and its time is the profiler's. */
struct visit {
	struct thread *thread;
	uint64_t start, floats;
	bool changed; /* the stack, for the context watcher */
	bool starts_lap;
};

bool visit_begin(struct visit *visit);
void visit_end(struct visit *visit);

/* Null if the stack is at its limit; the caller may count that with scope_add_excess(). */
struct frame *scope_reserve(struct thread *thread);
struct frame *scope_push(struct visit *visit, const struct name *name, enum opener opener,
                         uint64_t limit_us);
void scope_add_excess(struct thread *thread);
/* Closes `frame`, and first any above it, which are missing their ends. */
void scope_close(struct visit *visit, struct frame *frame);
/* Closes the innermost frame that `opener` opened. */
void scope_close_by(struct visit *visit, enum opener opener);
/* Closes the top frame. */
void scope_pop(struct visit *visit);
void scope_close_all(struct thread *thread);
