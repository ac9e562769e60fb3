#include "hooks/context_hooks.h"

#include "runtime/process.h"
#include "runtime/threads.h"
#include "scopes/context.h"
#include "scopes/scope.h"

static bool begin_call(struct hook_call *call)
{
	if (thread_needs_attaching())
		process_attach_thread();
	return hook_call_begin(call);
}

wallprof_context hook_context_capture(void)
{
	struct hook_call call;
	if (!begin_call(&call))
		return NULL;
	const wallprof_context context = context_of_frames(call.thread);
	hook_call_end(&call);
	return context;
}

wallprof_context hook_context_switch(wallprof_context to)
{
	struct hook_call call;
	if (!begin_call(&call))
		return NULL;
	const wallprof_context from = context_of_frames(call.thread);
	context_install(call.thread, to);
	call.stack_changed = true;
	call.start =
	        self.shared->timed_since; /* The new cell pays only for its own part of the hook. */
	hook_call_end(&call);
	return from;
}

static void push_and_end(struct hook_call *call, const struct path *path, uint32_t borrowed)
{
	context_push(call->thread, path, borrowed, call->start);
	call->stack_changed = true;
	hook_call_end(call);
}

void hook_context_begin(wallprof_context context)
{
	struct hook_call call;
	const struct link *link = context ? &context->link : &(struct link){.path = &root_path};
	if (begin_call(&call))
		push_and_end(&call, link->path,
		             link->owner == call.thread ? link->borrowed : link->path->depth);
}

static const struct name *name_at_depth(const struct path *path, uint32_t depth)
{
	while (path->depth > depth)
		path = path->parent;
	return path->name;
}

void hook_context_append(wallprof_context context)
{
	struct hook_call call;
	if (!begin_call(&call))
		return;
	const struct path *const here = self.cell->path;
	const struct path *const theirs = context ? context->link.path : &root_path;
	/* The names that both paths start with are not repeated. */
	uint32_t depth = 1;
	while (depth <= LESSER(here->depth, theirs->depth) &&
	       name_at_depth(here, depth)->text == name_at_depth(theirs, depth)->text)
		depth++;
	const struct path *path = here;
	for (; depth <= theirs->depth; depth++)
		path = tree_descend(path, name_at_depth(theirs, depth));
	/* A borrowed name is open on another thread, so time here must not lengthen it. If this
	 * thread adds no name to another's context, the whole path is borrowed, as it is after
	 * hook_context_begin(). Otherwise the appended names count as this thread's own. */
	const uint32_t borrowed = self.cell->place.borrowed;
	const bool is_theirs = path == theirs && borrowed == here->depth && context &&
	                       context->link.owner != call.thread;
	push_and_end(&call, path, is_theirs ? path->depth : borrowed);
}

void hook_once_begin(const char *name)
{
	struct hook_call call;
	if (!begin_call(&call))
		return;
	const struct path *path =
	        tree_descend(&root_path, name_intern(name, KIND_SCOPE, NULL, false, NULL));
	tree_cell(call.thread, path, 0)->shared->times.calls++;
	push_and_end(&call, path, 0);
}

void hook_context_end(void)
{
	struct hook_call call;
	if (!begin_call(&call))
		return;
	scope_close_by(&call, BY_CONTEXT);
	hook_call_end(&call);
}

size_t hook_context_names(wallprof_context context, const char **names, size_t capacity)
{
	if (!context)
		return 0;
	for (const struct path *path = context->link.path; path->name; path = path->parent)
		if (path->depth <= capacity)
			names[path->depth - 1] = path->name->text->chars;
	return context->link.path->depth;
}

void hook_context_watch(wallprof_watcher watcher, void *data)
{
	if (!process_enter())
		return;
	context_set_watcher(watcher, data);
	threads_set_slow(SLOW_WATCHER, watcher);
	thread_leave();
}
