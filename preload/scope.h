/* Entering and leaving stages, scopes and leaves.
 *
 * The fast paths below handle a known edge with nothing to watch. They call no function and use no
 * vector register, which wrapped calls rely on. Whatever they decline goes to scope.c. */
#pragma once

#include "tree.h"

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
INLINE uint32_t scope_token(void)
{
	return (uint32_t)((char *)self.top - (char *)self.base);
}

/* Returns the new frame, or null if it declines. */
INLINE struct frame *scope_enter_quickly(const struct name *name, enum opener opener)
{
	struct record_cell *const from = self.cell;
	struct frame *const frame = self.top;
	const struct edge *const edge =
	        (const struct edge *)map_find((uintptr_t)from, (uintptr_t)name);
	if (unlikely(!edge) || unlikely(self.busy | self.shared->detour) ||
	    unlikely(frame == self.limit))
		return NULL;
	struct record_cell *const cell = edge->entry.value;
	const uint8_t action = edge->action;
	self.busy = arch_stack_pointer();
	compiler_barrier();
	if (action == ACTION_SAMPLE && likely(cell->meter.streams[STREAM_LEAF].left > 0)) {
		cell->meter.streams[STREAM_LEAF].left--;
	} else if (likely(action == ACTION_TIME)) {
		scope_start_clock(frame, cell, arch_ticks());
	} else if (action == ACTION_COUNT) {
		cell->costs.folds++;
	} else {
		thread_leave();
		return NULL;
	}
	frame->outer = from;
	frame->name = name;
	frame->action = action;
	frame->opener = (uint8_t)opener;
	self.top = frame + 1;
	thread_set_cell(cell);
	thread_leave();
	return frame;
}

/* Closes the top frame, which must exist, or declines. */
INLINE bool scope_leave_quickly(void)
{
	struct frame *const frame = self.top - 1;
	const uint8_t action = frame->action;
	if (unlikely(self.busy | self.shared->detour) || unlikely(action > ACTION_COUNT))
		return false;
	self.busy = arch_stack_pointer();
	compiler_barrier();
	if (action == ACTION_TIME)
		scope_stop_clock(frame, arch_ticks());
	self.top = frame;
	thread_set_cell(frame->outer);
	thread_leave();
	return true;
}

/* A slow hook's visit: it is busy in between, and its time is the profiler's. */
struct visit {
	struct thread *thread;
	uint64_t start;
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
