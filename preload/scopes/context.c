#include "scopes/context.h"

#include "base/arena.h"
#include "log/text.h"
#include "scopes/scope_run.h"
#include "scopes/spike.h"
#include "store/store.h"

enum { LINK_LIMIT = 1 << 20 };

static uint32_t link_count;
static wallprof_watcher watcher;
static void *watcher_data;

static wallprof_context intern(wallprof_context outer, const struct link *link, uint32_t frames)
{
	const uint64_t hash = hash_bytes(HASH_SEED + frames, link, sizeof *link);
	struct wallprof_stack_ *context = hash_find((uintptr_t)outer, hash);
	if (context)
		return context;
	context = link_count < LINK_LIMIT ? arena_take(sizeof *context) : NULL;
	if (!context) {
		store_problem(PROBLEM_RECORD_FULL);
		return outer;
	}
	__atomic_fetch_add(&link_count, 1, __ATOMIC_RELAXED);
	*context = (struct wallprof_stack_){.outer = outer, .link = *link, .frames = frames};
	return hash_add((uintptr_t)outer, hash, &context->entry);
}

static struct cell *cell_inside(const struct frame *frame)
{
	return frame + 1 < self.top ? frame[1].outer : self.cell;
}

wallprof_context context_of_frames(const struct thread *thread)
{
	if (self.top == self.base && self.cell->path->depth) {
		const struct link link = {.path = self.cell->path,
		                          .borrowed = self.cell->place.borrowed};
		return intern(NULL, &link, 0);
	}
	wallprof_context context = NULL;
	for (const struct frame *frame = self.base; frame < self.top; frame++) {
		const struct link link = {
		        .path = cell_inside(frame)->path,
		        .name = frame->action == ACTION_CONTEXT ? NULL : frame->name,
		        .owner = thread,
		        .stack = frame->opener >= BY_WRAP ? frame->stack : 0,
		        .opener = frame->opener,
		        .borrowed = cell_inside(frame)->place.borrowed,
		};
		context = intern(context, &link, context ? context->frames + 1 : 1);
	}
	return context;
}

/* A name's flat time runs only while the name is on the stack that the thread works under. */
static void each_running_flat(void (*change)(struct record_flat *, uint64_t), uint64_t now)
{
	for (const struct frame *frame = self.top; frame-- > self.base;) {
		struct cell *cell = cell_inside(frame);
		if (action_is_timed(frame->action))
			change(cell->flat, now);
		if (frame->action != ACTION_CONTEXT)
			continue;
		for (; cell->path->depth > cell->place.borrowed; cell = cell->parent)
			change(cell->flat, now);
		return;
	}
}

/* An open frame has moved to another place in the tree, where its name calls for `now_needed`. Its
 * action says what its end hook will do, and so must match what its begin hook did. A leaf that is
 * being timed keeps its action. So does a reported run (see scope_run.h), unless its new place is
 * not timed, which drops the run. It is too late to start one, so other frames get plain timing. */
static void adapt_action(struct thread *thread, struct frame *frame, enum action now_needed)
{
	if (frame->action == ACTION_TIME_LEAF ||
	    (frame->action == ACTION_TIME_RUN && action_is_timed(now_needed)))
		return;
	if (frame->action == ACTION_TIME_RUN)
		scope_run_abandon(thread, frame);
	frame->action = (uint8_t)(action_is_timed(now_needed) ? ACTION_TIME : now_needed);
}

/* Finds the cells of the open frames again, starting from the stage that the thread follows. */
static void relocate_frames(struct thread *thread, uint64_t now)
{
	const struct path *base = thread->followed ? thread->followed : &root_path;
	struct cell *cell = tree_cell(thread, base, base->depth);
	struct cell *timed = thread->root;
	for (struct frame *frame = self.base; frame < self.top; frame++) {
		frame->outer = cell;
		frame->outer_timed = timed;
		if (frame->action == ACTION_CONTEXT) {
			timed = cell = tree_cell(thread, frame->path, frame->borrowed);
		} else if (frame->action != ACTION_IGNORE) {
			struct edge spare;
			const struct edge *edge = tree_edge(thread, cell, frame->name, &spare);
			adapt_action(thread, frame, edge->action);
			cell = edge->action == ACTION_IGNORE ? cell : edge->entry.value;
			timed = action_is_timed(frame->action) ? cell : timed;
		}
	}
	spike_switch_cell(thread, cell);
	thread_switch_clock(timed, now);
	thread_set_cell(cell);
	each_running_flat(flat_open, now);
}

void context_move_to_stage(struct thread *thread, uint64_t now)
{
	if (self.hooks->slow_reasons & SLOW_STAGE_CHANGED)
		main_stage_follow(thread);
	if (thread->is_main || thread->own_stages || thread->followed == main_stage())
		return;
	thread->followed = main_stage();
	each_running_flat(flat_close, now);
	relocate_frames(thread, now);
}

static struct frame frame_of(const struct link *link)
{
	struct frame frame = {.opener = (uint8_t)link->opener, .stack = link->stack};
	if (link->name) {
		frame.name = link->name;
		frame.action = link->name->enabled ? ACTION_TIME : ACTION_IGNORE;
	} else {
		frame.path = link->path;
		frame.action = ACTION_CONTEXT;
		frame.borrowed = (uint16_t)link->borrowed;
	}
	return frame;
}

void context_install(struct thread *thread, wallprof_context context)
{
	const uint64_t now = clock_now();
	each_running_flat(flat_close, now);
	for (; self.top > self.base; self.top--)
		if (self.top[-1].action == ACTION_TIME_RUN)
			scope_run_abandon(thread, self.top - 1);
	thread->own_stages = thread->open_timed_leaves = 0;

	uint32_t frames = 0;
	for (; context && frames < context->frames && frames_reserve(thread); frames++)
		self.top++;
	for (; context && context->frames; context = context->outer)
		if (context->frames <= frames)
			self.base[context->frames - 1] = frame_of(&context->link);
	relocate_frames(thread, now);
	for (struct frame *frame = self.base; frame < self.top; frame++) {
		if (frame->action == ACTION_CONTEXT)
			thread->own_stages++;
		else if (frame->action == ACTION_TIME && frame->name->kind == KIND_STAGE)
			scope_run_resume(thread, frame, cell_inside(frame));
	}
}

void context_push(struct thread *thread, const struct path *path, uint32_t borrowed, uint64_t now)
{
	struct frame *const frame = frames_reserve(thread);
	if (!frame) {
		frames_set_past_limit(thread, thread->scopes_past_limit + 1);
		return;
	}
	/* The work is timed exactly, so it cannot be put inside a sampled leaf. */
	while (path->untimed)
		path = path->parent;
	struct cell *const cell = tree_cell(thread, path, borrowed);
	each_running_flat(flat_close, now);
	*frame = (struct frame){.outer = self.cell,
	                        .outer_timed = self.timed,
	                        .path = cell->path,
	                        .action = ACTION_CONTEXT,
	                        .opener = BY_CONTEXT,
	                        .borrowed = cell->place.borrowed};
	self.top = frame + 1;
	spike_switch_cell(thread, cell);
	thread_switch_clock(cell, now);
	thread_set_cell(cell);
	each_running_flat(flat_open, now);
	thread->own_stages++;
}

void context_pop(struct thread *thread, uint64_t now)
{
	each_running_flat(flat_close, now);
	const struct frame *frame = --self.top;
	thread_switch_clock(frame->outer_timed, now);
	thread_set_cell(frame->outer);
	each_running_flat(flat_open, now);
	thread->own_stages--;
}

void context_set_watcher(wallprof_watcher function, void *data)
{
	__atomic_store_n(&watcher, NULL, __ATOMIC_SEQ_CST);
	watcher_data = data;
	__atomic_store_n(&watcher, function, __ATOMIC_SEQ_CST);
}

void context_tell_watcher(const struct thread *thread)
{
	const wallprof_watcher function = __atomic_load_n(&watcher, __ATOMIC_ACQUIRE);
	if (function && self.hooks->slow_reasons & SLOW_WATCHER)
		function(context_of_frames(thread), watcher_data);
	/* With no tail call, this frame stays on the stack for runtime/long_jump.c to find. */
	compiler_barrier();
}
