/* A thread's state is in three places. `self` holds what the fast paths need, struct record_thread
 * what other processes read, and struct thread the rest. Its open scopes are a stack of frames.
 *
 * Code that changes this state is "busy". A hook or an allocator call that interrupts busy code,
 * from a signal handler or from a library that wallprof calls, leaves the state alone. */
#pragma once

#include "base/clock.h"
#include "base/fork_page.h"
#include "record/residency.h"
#include "sample/jiffy.h"
#include "sample/timer.h"

#include <pthread.h>

enum { EDGE_SHORTCUTS = 8, COUNTER_SHORTCUTS = 64 };
/* A walk leaves room for wallprof's own frames. */
enum { WALK_DEPTH = STACK_DEPTH_LIMIT + 12 };

/* The host's side of a cell. */
struct cell {
	struct record_cell *shared;
	record_offset offset;      /* This is that of `shared`. */
	struct record_place place; /* The record has a copy. */
	struct cell *parent, *older;
	const struct path *path;
	struct record_flat *flat;
	/* The byte countdowns were drawn with these means, or not yet if they are 0. That of small
	 * requests is in `shared`, for the fast path. */
	uint64_t small_period, large_period;
	int64_t large_bytes_left;
	const struct edge *shortcuts[EDGE_SHORTCUTS];
};

/* What was done on entering a frame, and must be undone on leaving it. */
enum action {
	ACTION_TIME,      /* The clock was read. */
	ACTION_SAMPLE,    /* A leaf was counted, and its time is left to samples. */
	ACTION_COUNT,     /* A name inside a leaf was counted, and nothing more. */
	ACTION_TIME_RUN,  /* The clock was read, and this one run is reported: see scope_run.h. */
	ACTION_TIME_LEAF, /* This run of a leaf is a sample. */
	ACTION_IGNORE,    /* The name is filtered out, but its end has to find a frame. */
	ACTION_CONTEXT    /* A captured stack was entered, and not a name. */
};

/* Only an end of the same sort closes a frame. */
enum opener { BY_MACRO, BY_STAGE, BY_SCOPE, BY_LEAF, BY_CONTEXT, BY_WRAP, BY_FUNCTION };

struct frame {
	struct cell *outer, *outer_timed;
	union {
		const struct name *name;
		const struct path *path; /* An ACTION_CONTEXT has this, and `borrowed`. */
	};
	uint8_t action, opener;
	bool is_main_stage;
	uint16_t borrowed;
	uintptr_t stack; /* A wrapped or instrumented function has its return address here. */
	const void *function, *caller;         /* An instrumented one has these, unless resumed. */
	uint64_t start, work_start, rss_bytes; /* An ACTION_TIME_RUN has these, unless resumed. */
};

/* While a thread has any of these, its hooks take the slow path. */
enum slow_reason {
	SLOW_DETACHED = 1,
	SLOW_CLOCK = 2,         /* The clock is not arch_ticks(). */
	SLOW_STAGE_CHANGED = 4, /* The main thread is in another stage. */
	SLOW_EVERY_RUN = 8,     /* Every run of a scope is traced or printed. */
	SLOW_SPIKE = 16,
	SLOW_TOO_DEEP = 32,
	SLOW_WATCHER = 64, /* The host has called wallprof_context_watch(). */
};

enum { FIRST_FRAMES = 32, FRAME_LIMIT = 1 << 18, NESTED_TIMED_LEAVES = 8, NESTED_SPIKES = 4 };

/* What the hooks' fast paths need of a thread. Other threads write it too. */
struct hook_state {
	uint32_t slow_reasons;  /* While any is set, hooks leave their fast path. */
	uint64_t window_serial; /* The thread has restarted its sampling and maxima for this window.
	                         */
	struct counter_shortcut {
		const struct name *name;
		struct record_counter *row;
	} counters[COUNTER_SHORTCUTS];
};

struct thread {
	struct hook_state hooks;
	pthread_mutex_t alive; /* It is robust, so the kernel marks it when its owner is gone. */
	struct record_thread *shared;
	struct cell *root, *newest_cell;
	struct thread *next, *next_follower;
	bool is_main, is_follower;

	struct record_trace *trace;
	uint64_t trace_capacity;
	uint32_t cells, counters;
	uint32_t own_stages; /* While stages or contexts are open, it follows no other stage. */
	uint32_t scopes_past_limit;
	const struct path *followed;
	uint64_t rss_bytes, rss_read_at;
	uint64_t probe_ticks; /* It sums the slow paths, so that a scope can leave them out. */

	uint64_t random;
	struct schedule schedule;
	struct timed_leaf {
		struct pending_sample sample;
		uint64_t start, probe_ticks;
	} timed_leaves[NESTED_TIMED_LEAVES];
	uint32_t open_timed_leaves;

	struct journal *journals[NESTED_SPIKES];
	uint32_t open_journals;
	/* Journals take their figures from these running totals. */
	uint64_t allocations, cell_allocations_seen, frees, cell_frees_seen, stalls, stall_ticks;
	struct call_times {
		double usual_ticks; /* This is the running mean of the samples that were not slow.
		                     */
		struct weighted excess_ticks; /* Within spikes, the samples took this much more. */
		uint64_t samples;
	} call_times;
	uint64_t faults, faults_read_at;

	struct touch_window {
		int64_t bytes_left;
		double chance;
		uint64_t faults;
	} window; /* See alloc/first_touch.h. */
	struct latest_block {
		const struct record_site *site;
		size_t size;
		uint64_t born;
	} latest_block;              /* This is the latest that it sampled. */
	record_offset latest_extent; /* The thread has probably filled this by its next one. */
	struct stack_range {
		uintptr_t from, to;
	} stack; /* It is empty unless the thread's stack is followed. */

	struct frame *many_frames;
	struct frame first_frames[FIRST_FRAMES];
	/* A host's stack may have no room for these. */
	uintptr_t walk[WALK_DEPTH];
	uint8_t residency[RESIDENCY_PAGES];
};

/* `counts`, `cell` and `hooks` are never null, so the fast paths need no test for a detached
 * thread. Each is the second of a pair, whose first is what a detached thread has: see own_cell().
 */
#define PAIR(type, name)                                                                           \
	union {                                                                                    \
		type *name##_pair[2];                                                              \
		struct {                                                                           \
			type *no_##name, *name;                                                    \
		};                                                                                 \
	}
extern HIDDEN __thread __attribute__((tls_model("initial-exec"))) struct self {
	PAIR(struct record_counts, counts); /* These are those of `cell`. */
	/* These are jiffy.word and its value at the latest reading. */
	const volatile uint64_t *jiffy_word;
	uint64_t jiffy_seen;
	PAIR(struct cell, cell);
	PAIR(struct hook_state, hooks);
	struct record_thread *shared;
	struct cell
	        *timed; /* This is the innermost cell that is timed exactly, which a leaf is not. */
	uintptr_t busy; /* It is the stack pointer of the busy code, or 0. */
	struct frame *base, *top, *limit;
	struct thread *thread;
	uint8_t jump_checks_to_skip;
	bool has_no_slot;
	size_t aligned_new_size;
	uintptr_t linked_call; /* It is the stack pointer of a call to a linked allocator, or 0. */
} self;

/* This is the cell of a thread that is not profiled. It sends every call to the slow path. */
extern HIDDEN struct cell detached_cell;

/* Makes `thread` the calling thread's state, with no open frames. Null detaches it. */
void thread_become(struct thread *thread);
/* Becomes busy. Returns null if this thread is detached, or is busy already. */
struct thread *thread_enter(void);
void thread_set_slow(struct thread *thread, enum slow_reason reason, bool on);
struct stretch thread_read_schedule(struct thread *thread);
/* Counts the latest `ticks` as wallprof's own work, less any wait for a CPU in them. Returns the
 * rest. */
uint64_t thread_charge_probe(struct thread *thread, uint64_t ticks);
/* Does a job of wallprof's own while busy. What it allocates is not counted as the program's. */
void thread_run_aside(void (*job)(void));

/* A fast path starts from one of these. In a child that still has its parent's state, they make the
 * thread look detached, without a branch. */
INLINE struct record_counts *own_counts(void)
{
	return self.counts_pair[fork_page.owns_state];
}

INLINE struct cell *own_cell(void)
{
	return self.cell_pair[fork_page.owns_state];
}

INLINE struct hook_state *own_hooks(void)
{
	return self.hooks_pair[fork_page.owns_state];
}

INLINE void thread_leave(void)
{
	compiler_barrier();
	self.busy = 0;
}

/* Becomes busy, where the caller knows that it may. */
INLINE void thread_resume(void)
{
	self.busy = arch_stack_pointer();
	compiler_barrier();
}

INLINE void thread_set_cell(struct cell *cell)
{
	self.cell = cell;
	self.counts = &cell->shared->counts;
	self.shared->current = cell->offset;
}

/* Gives the time so far to the cell that the clock ran for, and the time to come to `timed`. */
INLINE void thread_switch_clock(struct cell *timed, uint64_t now)
{
	struct record_thread *const shared = self.shared;
	const uint64_t elapsed = now - shared->timed_since;
	shared->timed_since = now;
	self.timed->shared->times.ticks += elapsed;
	self.timed = timed;
	shared->timed = timed->offset;
}

INLINE bool jiffy_has_fired(void)
{
	return *self.jiffy_word != self.jiffy_seen;
}

INLINE void thread_see_jiffy(void)
{
	self.jiffy_word = jiffy.word;
	self.jiffy_seen = *jiffy.word;
}

/* Where there are no jiffies, the clock paces the readings. */
INLINE void thread_read_schedule_if_due(struct thread *thread, uint64_t now)
{
	if (unlikely(jiffy_has_fired()) ||
	    unlikely(!jiffy.is_found && clock_ns(now - thread->schedule.at) > (double)jiffy.ns))
		thread_read_schedule(thread);
}

INLINE struct record_stream *cell_stream(struct cell *cell, uint32_t index)
{
	return &cell->shared->counts.streams[index];
}
