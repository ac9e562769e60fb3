/* Stacks as values, and all that moves a thread's stack to another place in the tree. */
#pragma once

#include "scopes/scope.h"

#define WALLPROF_LIBRARY_
#ifndef WALLPROF_DEFINE_EXPORTS
#define WALLPROF_TYPES_ONLY_
#endif
#include "include/wallprof.h"

wallprof_context context_of_frames(const struct thread *thread);
/* Replaces the open frames with those of `context`, counting no calls. */
void context_install(struct thread *thread, wallprof_context context);
/* Closes the top frame, which is an ACTION_CONTEXT. */
void context_pop(struct thread *thread, uint64_t now);
/* Tells the watcher, if there is one, that the stack has changed. */
void context_announce(const struct thread *thread);
void context_catch_up(struct thread *thread, uint64_t now);

/* Moves a thread with no stage of its own under the main thread's. */
INLINE void context_follow(struct thread *thread, uint64_t now)
{
	if (unlikely(self.shared->detour & DETOUR_FOLLOW) ||
	    unlikely(thread->followed != threads_stage()))
		context_catch_up(thread, now);
}

/* The hooks. */
wallprof_context context_capture(void);
wallprof_context context_switch(wallprof_context to);
void context_begin(wallprof_context context);
void context_append(wallprof_context context);
void context_once_begin(const char *name);
void context_end(void);
size_t context_names(wallprof_context context, const char **names, size_t capacity);
void context_watch(wallprof_watcher watcher, void *data);
