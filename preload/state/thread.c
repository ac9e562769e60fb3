#include "state/thread.h"

#include <errno.h>

static struct record_cell detached_shared;
static struct record_thread detached_thread;
static struct hook_state detached_hooks = {.slow_reasons = SLOW_DETACHED};
struct cell detached_cell = {.shared = &detached_shared};

#define DETACHED                                                                                   \
	.counts_pair = {&detached_shared.counts, &detached_shared.counts},                         \
	.cell_pair = {&detached_cell, &detached_cell},                                             \
	.hooks_pair = {&detached_hooks, &detached_hooks}, .shared = &detached_thread,              \
	.jiffy_word = &jiffy_constant

__thread struct self self = {DETACHED};

void thread_become(struct thread *thread)
{
	self = (struct self){DETACHED, .busy = self.busy};
	if (!thread)
		return;
	thread_see_jiffy();
	self.thread = thread;
	self.shared = thread->shared;
	self.hooks = &thread->hooks;
	self.base = self.top = thread->first_frames;
	self.limit = self.base + FIRST_FRAMES;
	self.timed = thread->root;
	thread->shared->timed = thread->root->offset;
	thread_set_cell(thread->root);
}

/* Code that interrupts busy code runs deeper on the stack, or on another stack. So a call from just
 * above the busy code's place shows that a longjmp has left that code. */
static bool is_abandoned(uintptr_t busy, uintptr_t stack)
{
	enum { SAME_CALLER_BYTES = 512 };
	return stack >= busy && stack - busy < SAME_CALLER_BYTES;
}

struct thread *thread_enter(void)
{
	if (unlikely(!self.thread) ||
	    (unlikely(self.busy) && !is_abandoned(self.busy, arch_stack_pointer())))
		return NULL;
	thread_resume();
	return self.thread;
}

void thread_set_slow(struct thread *thread, enum slow_reason reason, bool on)
{
	if (on)
		__atomic_fetch_or(&thread->hooks.slow_reasons, reason, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(&thread->hooks.slow_reasons, ~(uint32_t)reason,
		                   __ATOMIC_SEQ_CST);
}

struct stretch thread_read_schedule(struct thread *thread)
{
	thread_see_jiffy();
	return schedule_read(&thread->schedule, thread->shared);
}

uint64_t thread_charge_probe(struct thread *thread, uint64_t ticks)
{
	enum { LONG_WORK_NS = 100000 };
	if (unlikely(clock_ns(ticks) > LONG_WORK_NS)) {
		const struct stretch stretch = thread_read_schedule(thread);
		/* A reading within the work may have taken in the absence already. */
		ticks = clock_ticks(LESSER(clock_ns(ticks), stretch.elapsed_ns) - stretch.away_ns);
	}
	thread->probe_ticks += ticks;
	self.timed->shared->times.probe_ticks += ticks;
	return ticks;
}

void thread_run_aside(void (*job)(void))
{
	struct thread *const thread = thread_enter();
	if (!thread)
		return;
	HOLD_FLOATS;
	const int saved_errno = errno;
	const uint64_t start = clock_now();
	struct cell *const cell = self.cell;
	self.cell = &detached_cell;
	self.counts = self.no_counts;
	job();
	thread_set_cell(cell);
	thread_charge_probe(thread, clock_now() - start);
	errno = saved_errno;
	thread_leave();
}
