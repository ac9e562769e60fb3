/* The life of a process image: its start, a fork, a dump and its end. Each of these calls down into
 * the other layers in order, so that none of them has to know when it happens.
 *
 * The first allocator call may come before any constructor, so every way into wallprof starts it.
 */
#pragma once

#include "state/thread.h"

/* Starts wallprof if nothing has yet. The real allocator and libc are known afterwards. Returns
 * whether the process is being profiled. */
bool process_start(void);
bool process_is_off(void);
/* A child that shares its parent's memory, as after vfork, must leave the record alone. */
bool process_owns_record(void);
/* Gives a child a record of its own, unless it has one. */
void process_after_fork(void);
/* An injected library pauses between windows. It then has no file, and makes no system call. */
void process_pause(void);
/* Starts it, or ends a pause. Returns false if there is no record in a file. */
bool process_resume(void);
/* Notes the names of the modules whose calls are not routed, for the warning in a log. */
void process_note_unrouted(const char *names);
/* Writes a log that the final one will replace. */
void process_dump(void);
void process_end(enum record_state state);
void process_exit(int status);

/* Starts wallprof and attaches the calling thread, if they need it. That includes a child that
 * has not noticed its fork, and a thread that a longjmp has left busy. */
void process_attach_thread(void);

INLINE bool thread_needs_attaching(void)
{
	return unlikely(!self.thread || !fork_page.owns_state || self.busy);
}

/* This is thread_enter() for the layers above, which may be the first to meet a thread. */
INLINE struct thread *process_enter(void)
{
	if (thread_needs_attaching())
		process_attach_thread();
	return thread_enter();
}
