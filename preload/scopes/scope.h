/* The slow paths that open and close stages, scopes and leaves.
 *
 * They run between hook_call_begin() and hook_call_end(). The thread is busy in between, and the
 * time is charged to wallprof. */
#pragma once

#include "scopes/frames.h"

struct hook_call {
	struct thread *thread;
	uint64_t start, floats;
	bool stack_changed;
	bool starts_timed_leaf;
};

/* Returns false if the thread is detached or busy. */
bool hook_call_begin(struct hook_call *call);
void hook_call_end(struct hook_call *call);

/* Returns null if the stack is at its limit. */
struct frame *scope_open(struct hook_call *call, const struct name *name, enum opener opener,
                         uint64_t limit_us);
void scope_close_top(struct hook_call *call);
/* Closes `frame`, and first any above it, whose ends are missing. */
void scope_close(struct hook_call *call, struct frame *frame);
/* Closes the innermost frame that `opener` opened. */
void scope_close_by(struct hook_call *call, enum opener opener);
void scope_close_all(struct thread *thread);
