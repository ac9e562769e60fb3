/* A thread's state, in three places: `self` holds what the fast paths need, struct record_thread
 * what other processes read, and struct thread the rest.
 *
 * Code that changes it is "busy". A hook or allocator call that interrupts busy code, from a signal
 * handler or from a library that wallprof calls, leaves the state alone. */
#pragma once

#include "base/clock.h"
#include "base/system.h"
#include "sample/preemption.h"
#include "sample/sampler.h"

#include <pthread.h>

/* What entering a name does. */
enum action {
	ACTION_TIME,   /* read the clock */
	ACTION_SAMPLE, /* count down to the next timed entry */
	ACTION_COUNT,  /* a fold within a leaf */
	ACTION_WATCH,  /* as ACTION_TIME, with more to do at the end: see watch.h */
	ACTION_LAP,    /* a leaf entry that is being timed */
	ACTION_IGNORE, /* filtered out, but its end has to find a frame */
	ACTION_CONTEXT /* not a name: a captured stack */
};

/* Which kind of end closes a frame. */
enum opener { BY_MACRO, BY_STAGE, BY_SCOPE, BY_LEAF, BY_CONTEXT, BY_WRAP, BY_FUNCTION };

struct frame {
	struct record_cell *outer, *outer_timed;
	union {
		const struct name *name;
		const struct path *path; /* ACTION_CONTEXT */
	};
	uint8_t action, opener;
	bool leads;        /* ACTION_WATCH: this is the stage that other threads follow */
	uint16_t borrowed; /* ACTION_CONTEXT */
	uintptr_t mark;    /* BY_WRAP and BY_FUNCTION: the stack pointer */
	const void *function, *caller;         /* BY_FUNCTION; null if it was resumed */
	uint64_t start, work_start, rss_bytes; /* ACTION_WATCH; `start` is 0 if it was resumed */
};

enum detour {
	DETOUR_DETACHED = 1,
	DETOUR_CLOCK = 2,   /* arch_ticks() is not the clock */
	DETOUR_FOLLOW = 4,  /* the main thread has changed stage */
	DETOUR_WATCHED = 8, /* a trace or pass times */
	DETOUR_SPIKE = 16,  /* a journal is open */
	DETOUR_TOO_DEEP = 32,
	DETOUR_ANNOUNCED = 64, /* there is a context watcher */
};

enum { FIRST_FRAMES = 32, FRAME_LIMIT = 1 << 18, NESTED_LAPS = 8, NESTED_SPIKES = 4 };

struct thread {
	struct record_thread *shared;
	struct record_cell *root;
	struct thread *next;
	pthread_mutex_t alive; /* robust, so the kernel tells when the owner is really gone */
	bool is_main;

	uint32_t cells, counters;
	uint32_t pins;   /* open stages and contexts: while there are any, it follows no stage */
	uint32_t excess; /* scopes open beyond FRAME_LIMIT */
	const struct path *followed;
	uint32_t walks;
	uint64_t rss_bytes, rss_read_at;
	uint64_t probe_ticks; /* all that was measured, so that a scope can leave it out */

	struct sampler sampler;
	struct stopwatch stopwatch;
	struct leaf_lap {
		struct lap lap;
		struct ticket ticket;
		uint64_t probe_ticks;
	} laps[NESTED_LAPS];
	uint32_t open_laps;

	struct journal *journals[NESTED_SPIKES];
	uint32_t open_journals;
	uint64_t allocations, allocations_mark, stalls, stall_ticks; /* kept for journals */

	struct frame *many_frames;
	struct frame first_frames[FIRST_FRAMES];
};

extern HIDDEN __thread __attribute__((tls_model("initial-exec"))) struct self {
	struct record_cell *cell;     /* never null */
	struct record_thread *shared; /* never null */
	uintptr_t busy;               /* the stack pointer of the busy code, or 0 */
	struct frame *base, *top, *limit;
	struct thread *thread;
	uint32_t primed; /* a bit for each class whose next call may pay for earlier ones */
	bool refused;    /* there was no room for this thread */
	size_t aligned_new_size;
} self;

/* The cell of a thread that is not profiled. It sends every call to the slow path. */
extern HIDDEN struct record_cell detached_cell;

bool threads_init(void);
void threads_after_fork(void);
/* Sets or clears a detour on all threads, present and future. */
void threads_detour(enum detour detour, bool on);
/* The main thread's outermost open stage, which the others follow; or null. */
const struct path *threads_stage(void);
void threads_set_stage(const struct path *stage);

struct thread *thread_attach(uint64_t since);
void thread_detach(void);
/* Becomes busy. Null if this thread is not profiled, or is busy already. */
struct thread *thread_enter(void);
void thread_detour(struct thread *thread, enum detour detour, bool on);
/* Does a job of wallprof's own, while busy. What it allocates is not the program's. */
void thread_run_aside(void (*job)(void));

INLINE void thread_leave(void)
{
	compiler_barrier();
	self.busy = 0;
}

/* Becomes busy again after thread_leave(). */
INLINE void thread_resume(void)
{
	self.busy = arch_stack_pointer();
	compiler_barrier();
}

INLINE void thread_set_cell(struct record_cell *cell)
{
	self.cell = cell;
	self.shared->current = (uintptr_t)cell;
}

INLINE struct record_cell *thread_timed(void)
{
	return (struct record_cell *)self.shared->timed;
}

/* Gives the time since the last transition to the cell that had it, and the rest to `timed`. */
INLINE void thread_transition(struct record_cell *timed, uint64_t now)
{
	struct record_thread *const shared = self.shared;
	const uint64_t elapsed = now - shared->last;
	shared->last = now;
	((struct record_cell *)shared->timed)->costs.ticks += elapsed;
	shared->timed = (uintptr_t)timed;
}

/* Ends a timed call or leaf, whose work `budget` pays for. That began at `start`. */
INLINE void thread_pay_sample(struct thread *thread, uint32_t budget, const struct ticket *ticket,
                              uint64_t start)
{
	const uint64_t now = clock_now(),
	               least = (uint64_t)(PROBES_PER_SAMPLE * thread->shared->probe_ticks);
	/* Twice, for its rehearsal; and not with system calls, which fewer samples would not spare.
	 */
	const uint64_t seen =
	        now - thread->stopwatch.checked_at > 2 * (now - start) ? 2 * (now - start) : 0;
	stopwatch_rest(&thread->stopwatch, now);
	if (ticket->stratum)
		sampler_spend(&thread->sampler, budget, ticket->weight, seen > least ? seen : least,
		              stopwatch_cpu_ticks(&thread->stopwatch, now));
}

INLINE void thread_charge_probe(struct thread *thread, uint64_t ticks)
{
	thread->probe_ticks += ticks;
	thread_timed()->costs.probe_ticks += ticks;
}
