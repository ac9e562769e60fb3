/* A context is an interned chain with a link for each frame, so that a fiber gets back exactly the
 * frames that its ends expect. Deferred work needs only the innermost link's path. */
#include "scopes/context.h"

#include "scopes/scope_run.h"
#include "scopes/spike.h"
#include "store/store.h"

enum { LINK_LIMIT = 1 << 20 };

struct wallprof_stack_ {
	struct map_entry entry;
	wallprof_context outer;
	struct link {
		const struct path *path; /* the node that the frame leads to */
		const struct name *name; /* null in a context frame */
		const struct thread *owner;
		uintptr_t mark;
		uint32_t opener, borrowed;
	} link;
	uint32_t frames; /* 0 in a link that only holds a followed stage */
};

static uint32_t link_count;
static wallprof_watcher watcher;
static void *watcher_data;

static wallprof_context intern(wallprof_context outer, const struct link *link, uint32_t frames)
{
	const uint64_t hash = hash_bytes(HASH_SEED + frames, link, sizeof *link);
	struct wallprof_stack_ *stack = (struct wallprof_stack_ *)map_find((uintptr_t)outer, hash);
	if (stack)
		return stack;
	if (link_count >= LINK_LIMIT || !(stack = arena_take(sizeof *stack))) {
		store_trouble(TROUBLE_RECORD_FULL);
		return outer;
	}
	__atomic_fetch_add(&link_count, 1, __ATOMIC_RELAXED);
	*stack = (struct wallprof_stack_){.outer = outer, .link = *link, .frames = frames};
	return map_add((uintptr_t)outer, hash, &stack->entry);
}

static struct record_cell *cell_inside(const struct frame *frame)
{
	return frame + 1 < self.top ? frame[1].outer : self.cell;
}

wallprof_context context_of_frames(const struct thread *thread)
{
	wallprof_context stack = NULL;
	if (self.top == self.base && self.cell->depth)
		return intern(
		        NULL,
		        &(struct link){.path = self.cell->path, .borrowed = self.cell->borrowed},
		        0);
	for (const struct frame *frame = self.base; frame < self.top; frame++) {
		const struct record_cell *cell = cell_inside(frame);
		const struct link link = {
		        cell->path,    frame->action == ACTION_CONTEXT ? NULL : frame->name,
		        thread,        frame->opener >= BY_WRAP ? frame->mark : 0,
		        frame->opener, cell->borrowed};
		stack = intern(stack, &link, stack ? stack->frames + 1 : 1);
	}
	return stack;
}

static void run_flat(struct record_cell *cell, bool running, uint64_t now)
{
	if (running)
		flat_open(cell->flat, now);
	else
		flat_close(cell->flat, now);
}

/* A name's flat time runs only while it is on the stack that the thread is working under. */
static void run_flats(bool running, uint64_t now)
{
	for (const struct frame *frame = self.top; frame-- > self.base;) {
		struct record_cell *cell = cell_inside(frame);
		if (frame->action == ACTION_TIME || frame->action == ACTION_WATCH)
			run_flat(cell, running, now);
		if (frame->action != ACTION_CONTEXT)
			continue;
		for (; cell->depth > cell->borrowed; cell = object_at(cell->parent))
			run_flat(cell, running, now);
		return;
	}
}

/* Finds the cells for the open frames again, from the thread's base. */
static void retrace(struct thread *thread, uint64_t now)
{
	const struct path *base = thread->followed ? thread->followed : &root_path;
	struct record_cell *cell = tree_cell(thread, base, base->depth), *timed = thread->root;
	for (struct frame *frame = self.base; frame < self.top; frame++) {
		frame->outer = cell;
		frame->outer_timed = timed;
		if (frame->action == ACTION_CONTEXT) {
			timed = cell = tree_cell(thread, frame->path, frame->borrowed);
		} else if (frame->action != ACTION_IGNORE) {
			struct edge spare;
			const struct edge *edge = tree_edge(thread, cell, frame->name, &spare);
			const bool is_timed =
			        edge->action == ACTION_TIME || edge->action == ACTION_WATCH;
			/* What has begun for a frame must end, even if it now leads elsewhere. */
			if (frame->action == ACTION_WATCH && !is_timed)
				watch_abandon(thread, frame);
			if (frame->action != ACTION_LAP &&
			    !(frame->action == ACTION_WATCH && is_timed))
				frame->action = is_timed ? ACTION_TIME : edge->action;
			cell = edge->action == ACTION_IGNORE ? cell : edge->entry.value;
			timed = is_timed && frame->action != ACTION_LAP ? cell : timed;
		}
	}
	spike_switch_cell(thread, cell);
	thread_transition(timed, now);
	thread_set_cell(cell);
}

void context_catch_up(struct thread *thread, uint64_t now)
{
	if (self.shared->detour & DETOUR_FOLLOW)
		thread_detour(thread, DETOUR_FOLLOW, false);
	if (thread->is_main || thread->pins || thread->followed == threads_stage())
		return;
	thread->followed = threads_stage();
	run_flats(false, now);
	retrace(thread, now);
	run_flats(true, now);
}

void context_install(struct thread *thread, wallprof_context context)
{
	const uint64_t now = clock_now();
	run_flats(false, now);
	while (self.top > self.base)
		if ((--self.top)->action == ACTION_WATCH)
			watch_abandon(thread, self.top);
	thread->pins = thread->open_laps = 0;

	uint32_t frames = 0;
	for (; context && frames < context->frames && scope_reserve(thread); frames++)
		self.top++;
	for (; context && context->frames; context = context->outer) {
		const struct link *link = &context->link;
		if (context->frames > frames)
			continue;
		struct frame *frame = &self.base[context->frames - 1];
		*frame = (struct frame){
		        .name = link->name, .opener = (uint8_t)link->opener, .mark = link->mark};
		if (!link->name) {
			frame->path = link->path;
			frame->borrowed = (uint16_t)link->borrowed;
			thread->pins++;
		}
		frame->action = !link->name           ? ACTION_CONTEXT
		                : link->name->enabled ? ACTION_TIME
		                                      : ACTION_IGNORE;
	}
	retrace(thread, now);
	run_flats(true, now);
	for (struct frame *frame = self.base; frame < self.top; frame++)
		if (frame->action == ACTION_TIME && frame->name->kind == KIND_STAGE)
			watch_resume(thread, frame, cell_inside(frame));
}

static void push_context(struct visit *visit, const struct path *path, uint32_t borrowed)
{
	struct thread *const thread = visit->thread;
	struct frame *const frame = scope_reserve(thread);
	if (!frame) {
		scope_add_excess(thread);
		return;
	}
	while (path->untimed)
		path = path->parent;
	struct record_cell *const cell = tree_cell(thread, path, borrowed);
	run_flats(false, visit->start);
	*frame = (struct frame){.outer = self.cell,
	                        .outer_timed = thread_timed(),
	                        .path = cell->path,
	                        .action = ACTION_CONTEXT,
	                        .opener = BY_CONTEXT,
	                        .borrowed = cell->borrowed};
	self.top = frame + 1;
	spike_switch_cell(thread, cell);
	thread_transition(cell, visit->start);
	thread_set_cell(cell);
	run_flats(true, visit->start);
	thread->pins++;
	visit->changed = true;
}

void context_pop(struct thread *thread, uint64_t now)
{
	run_flats(false, now);
	const struct frame *frame = --self.top;
	thread_transition(frame->outer_timed, now);
	thread_set_cell(frame->outer);
	run_flats(true, now);
	thread->pins--;
}

void context_announce(const struct thread *thread)
{
	const wallprof_watcher notify = __atomic_load_n(&watcher, __ATOMIC_ACQUIRE);
	if (notify && self.shared->detour & DETOUR_ANNOUNCED)
		notify(context_of_frames(thread), watcher_data);
}

wallprof_context context_capture(void)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return NULL;
	const wallprof_context context = context_of_frames(visit.thread);
	visit_end(&visit);
	return context;
}

wallprof_context context_switch(wallprof_context to)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return NULL;
	const wallprof_context from = context_of_frames(visit.thread);
	context_install(visit.thread, to);
	visit.changed = true;
	visit.start = self.shared->last;
	visit_end(&visit);
	return from;
}

void context_begin(wallprof_context context)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	const struct link *link = context ? &context->link : &(struct link){.path = &root_path};
	push_context(&visit, link->path,
	             link->owner == visit.thread ? link->borrowed : link->path->depth);
	visit_end(&visit);
}

static const struct path *ancestor_at(const struct path *path, uint32_t depth)
{
	while (path->depth > depth)
		path = path->parent;
	return path;
}

void context_append(wallprof_context context)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	const struct path *const here = self.cell->path, *const theirs =
	                                                         context ? context->link.path
	                                                                 : &root_path;
	const struct path *path = here;
	bool shared = true;
	for (uint32_t depth = 1; depth <= theirs->depth; depth++) {
		const struct name *name = ancestor_at(theirs, depth)->name;
		shared = shared && depth <= here->depth &&
		         ancestor_at(here, depth)->name->text == name->text;
		if (!shared)
			path = tree_descend(path, name);
	}
	/* With nothing of this thread's own in front, the path is still the other thread's. */
	const bool foreign = path == theirs && self.cell->borrowed == here->depth && context &&
	                     context->link.owner != visit.thread;
	push_context(&visit, path, foreign ? path->depth : self.cell->borrowed);
	visit_end(&visit);
}

void context_once_begin(const char *name)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	push_context(&visit,
	             tree_descend(&root_path, name_intern(name, KIND_SCOPE, NULL, false, NULL)), 0);
	self.cell->costs.calls++;
	visit_end(&visit);
}

void context_end(void)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	scope_close_by(&visit, BY_CONTEXT);
	visit_end(&visit);
}

size_t context_names(wallprof_context context, const char **names, size_t capacity)
{
	if (!context)
		return 0;
	for (const struct path *path = context->link.path; path->name; path = path->parent)
		if (path->depth <= capacity)
			names[path->depth - 1] = path->name->text->chars;
	return context->link.path->depth;
}

void context_watch(wallprof_watcher function, void *data)
{
	if (!thread_enter())
		return;
	__atomic_store_n(&watcher, NULL, __ATOMIC_SEQ_CST);
	watcher_data = data;
	__atomic_store_n(&watcher, function, __ATOMIC_SEQ_CST);
	threads_detour(DETOUR_ANNOUNCED, function);
	thread_leave();
}
