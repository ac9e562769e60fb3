/* Moves a thread's whole stack to another place in the tree: into a captured context, onto a fiber,
 * or under the main thread's stage.
 *
 * A context is an interned chain with a link for each frame, so that a fiber gets back exactly the
 * frames that its ends expect. Deferred work needs only the path of the innermost link. */
#pragma once

#include "scopes/frames.h"
#include "scopes/public_types.h"
#include "state/main_stage.h"

struct wallprof_stack_ {
	struct hash_entry entry;
	wallprof_context outer;
	struct link {
		const struct path *path; /* The frame leads to this node. */
		const struct name *name; /* It is null in an ACTION_CONTEXT. */
		const struct thread *owner;
		uintptr_t stack;
		uint32_t opener, borrowed;
	} link;
	uint32_t frames; /* It is 0 in a link that only holds a followed stage. */
};

wallprof_context context_of_frames(const struct thread *thread);
/* Replaces the open frames with those of `context`, and counts no calls. */
void context_install(struct thread *thread, wallprof_context context);
/* These open and close an ACTION_CONTEXT frame. */
void context_push(struct thread *thread, const struct path *path, uint32_t borrowed, uint64_t now);
void context_pop(struct thread *thread, uint64_t now);

void context_set_watcher(wallprof_watcher function, void *data);
void context_tell_watcher(const struct thread *thread);

void context_move_to_stage(struct thread *thread, uint64_t now);

/* Keeps a thread with no stage of its own under the main thread's. */
INLINE void context_follow_stage(struct thread *thread, uint64_t now)
{
	if (unlikely(self.hooks->slow_reasons & SLOW_STAGE_CHANGED) ||
	    unlikely(thread->followed != main_stage()))
		context_move_to_stage(thread, now);
}
