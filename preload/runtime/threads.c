#include "runtime/threads.h"

#include "base/arena.h"
#include "base/config.h"
#include "base/system.h"
#include "log/text.h"
#include "mappings/thread_stacks.h"
#include "sample/calibration.h"
#include "scopes/scope.h"
#include "state/main_stage.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

enum { SLOTS_KEPT = 64, SLOTS_SEARCHED = 256 };

static struct {
	struct thread *newest;
	struct thread *searched; /* The search for a dead thread's slot goes on from here. */
	uint32_t count, slow_reasons;
	pthread_key_t exit_key;
} threads;

/* Later destructors may still allocate, so the slot stays in use until the thread is gone. */
static void at_thread_exit(void *unused)
{
	(void)unused;
	struct thread *thread = thread_enter();
	if (!thread)
		return;
	HOLD_FLOATS;
	scope_close_all(thread);
	thread_stack_end(thread);
	thread_read_schedule(thread);
	thread_switch_clock(thread->root, clock_now());
	thread->shared->running = false;
	sys(prctl, PR_GET_NAME, thread->shared->name);
	thread_leave();
}

bool threads_init(void)
{
	if (host_clock.source != CLOCK_SOURCE_TICKS)
		threads.slow_reasons |= SLOW_CLOCK;
	if (config.trace || config.verbose & VERBOSE_SCOPES)
		threads.slow_reasons |= SLOW_EVERY_RUN;
	return pthread_key_create(&threads.exit_key, at_thread_exit) == 0;
}

static void hold_until_exit(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	(void)pthread_mutex_trylock(mutex);
}

static struct thread *reuse_slot(void)
{
	if (threads.count < SLOTS_KEPT)
		return NULL;
	struct thread *slot = __atomic_load_n(&threads.searched, __ATOMIC_ACQUIRE);
	for (uint32_t i = 0; i < LESSER(threads.count, SLOTS_SEARCHED); i++) {
		slot = slot && slot->next ? slot->next
		                          : __atomic_load_n(&threads.newest, __ATOMIC_ACQUIRE);
		__atomic_store_n(&threads.searched, slot, __ATOMIC_RELEASE);
		if (slot && !slot->is_main && pthread_mutex_trylock(&slot->alive) == EOWNERDEAD) {
			pthread_mutex_consistent(&slot->alive);
			return slot;
		}
	}
	return NULL;
}

static struct thread *new_slot(void)
{
	struct thread *slot = arena_take(sizeof *slot);
	if (!slot || !tree_init(slot))
		return NULL;
	hold_until_exit(&slot->alive);
	slot->shared->index = __atomic_fetch_add(&threads.count, 1, __ATOMIC_RELAXED);
	store_push(&record->threads, slot->shared, &slot->shared->next);
	slot->next = __atomic_load_n(&threads.newest, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&threads.newest, &slot->next, slot, false,
	                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
	return slot;
}

/* The link reads "PID/task/TID". */
static void find_in_proc(struct record_thread *shared)
{
	char link[32] = "";
	const char *at = link;
	sys(readlinkat, AT_FDCWD, "/proc/thread-self", link, sizeof link - 1);
	shared->proc_pid = (uint32_t)parse_digits(&at);
	at += strspn(at, "/task");
	shared->proc_tid = (uint32_t)parse_digits(&at);
}

static void begin_life(struct thread *thread, uint64_t since)
{
	struct record_thread *shared = thread->shared;
	shared->tid = (uint32_t)sys(gettid, 0);
	hold_until_exit(&shared->alive);
	find_in_proc(shared);
	thread->stack = (struct stack_range){0};
	thread->hooks.slow_reasons = threads.slow_reasons | SLOW_STAGE_CHANGED;
	shared->timed_since = since;
	sys(prctl, PR_GET_NAME, shared->name);
	thread->is_main = shared->tid == identity.pid;
	thread->followed = NULL;
	thread->faults_read_at = 0;
	thread->own_stages = thread->scopes_past_limit = 0;
	thread->open_timed_leaves = thread->open_journals = 0;
	/* The first request takes the slow path, which puts the thread under the main stage. */
	thread->root->shared->counts.fast_limit = 0;
	thread->random = since ^ (uint64_t)shared->tid << 40 ^ identity.start_ns;
	calibration_begin_thread(shared);
	thread_become(thread);
	schedule_begin(&thread->schedule);
	shared->lives++;
	shared->running = true;
	pthread_setspecific(threads.exit_key, thread);
}

bool threads_attach(uint64_t since)
{
	HOLD_FLOATS;
	const uintptr_t was_busy = self.busy;
	thread_resume();
	struct thread *thread = reuse_slot();
	if (!thread)
		thread = new_slot();
	if (thread)
		begin_life(thread, since);
	else
		store_problem(PROBLEM_THREADS);
	self.has_no_slot = !thread;
	self.busy = was_busy;
	return thread;
}

void threads_set_slow(enum slow_reason reason, bool on)
{
	threads.slow_reasons =
	        on ? threads.slow_reasons | reason : threads.slow_reasons & ~(uint32_t)reason;
	for (struct thread *thread = threads.newest; thread; thread = thread->next)
		thread_set_slow(thread, reason, on);
}

void threads_after_fork(void)
{
	threads.newest = threads.searched = NULL;
	threads.count = 0;
	main_stage_after_fork();
	thread_become(NULL);
}
