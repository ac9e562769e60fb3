#include "state/thread.h"

#include "alloc/real_allocator.h"
#include "base/config.h"
#include "base/lock.h"
#include "runtime/calibration.h"
#include "runtime/process.h"
#include "scopes/scope.h"
#include "state/tree.h"
#include "store/store.h"

#include <errno.h>
#include <sys/prctl.h>

struct record_cell detached_cell;
static struct record_thread detached_thread = {.detour = DETOUR_DETACHED};

#define DETACHED                                                                                   \
	{                                                                                          \
		.cell = &detached_cell, .shared = &detached_thread                                 \
	}
__thread struct self self = DETACHED;

/* The first threads each keep a slot, for the per-thread view. Later ones look for a dead one's. */
enum { SLOTS_KEPT = 64, SLOTS_SEARCHED = 256 };

static struct {
	struct thread *newest, *cursor;
	uint32_t count, detours;
	const struct path *stage;
	pthread_key_t exit_key;
} threads;

static void name_thread(struct record_thread *shared)
{
	sys(prctl, PR_GET_NAME, shared->name);
}

static void at_thread_exit(void *unused)
{
	(void)unused;
	struct thread *thread = thread_enter();
	if (!thread)
		return;
	/* Later destructors may still allocate, so the slot is in use until the thread is gone. */
	scope_close_all(thread);
	thread_transition(thread->root, clock_now());
	thread->shared->running = false;
	name_thread(thread->shared);
	thread_leave();
}

bool threads_init(void)
{
	if (host_clock.source != CLOCK_SOURCE_TICKS)
		threads.detours |= DETOUR_CLOCK;
	if (config.trace || config.verbose & VERBOSE_SCOPES)
		threads.detours |= DETOUR_WATCHED;
	return pthread_key_create(&threads.exit_key, at_thread_exit) == 0;
}

static struct thread *reuse_slot(void)
{
	struct thread *slot = __atomic_load_n(&threads.cursor, __ATOMIC_ACQUIRE);
	for (uint32_t i = 0; threads.count >= SLOTS_KEPT && i < SLOTS_SEARCHED && i < threads.count;
	     i++) {
		slot = slot && slot->next ? slot->next
		                          : __atomic_load_n(&threads.newest, __ATOMIC_ACQUIRE);
		__atomic_store_n(&threads.cursor, slot, __ATOMIC_RELEASE);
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
	if (!slot || !tree_plant(slot))
		return NULL;
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&slot->alive, &attributes);
	(void)pthread_mutex_trylock(&slot->alive);

	slot->shared->index = __atomic_fetch_add(&threads.count, 1, __ATOMIC_RELAXED);
	store_push(&record->threads, slot->shared, &slot->shared->next);
	slot->next = __atomic_load_n(&threads.newest, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&threads.newest, &slot->next, slot, false,
	                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
	return slot;
}

struct thread *thread_attach(uint64_t since)
{
	HOLD_FLOATS;
	const uintptr_t busy = self.busy;
	self.busy = arch_stack_pointer();
	struct thread *thread = reuse_slot();
	if (!thread && !(thread = new_slot())) {
		store_trouble(TROUBLE_THREADS);
		self.refused = true;
		self.busy = busy;
		return NULL;
	}
	struct record_thread *shared = thread->shared;
	shared->tid = (uint32_t)sys(gettid, 0);
	shared->detour = threads.detours | DETOUR_FOLLOW;
	shared->timed = (uintptr_t)thread->root;
	shared->last = since;
	shared->lives++;
	shared->running = true;
	name_thread(shared);
	thread->is_main = shared->tid == record->identity.pid;

	thread->followed = NULL;
	thread->pins = thread->excess = thread->open_laps = thread->open_journals = 0;
	thread->stopwatch = (struct stopwatch){0};
	sampler_init(&thread->sampler,
	             since ^ (uint64_t)shared->tid << 40 ^ record->identity.start_ns);

	self.thread = thread;
	self.shared = shared;
	self.base = self.top = thread->first_frames;
	self.limit = self.base + FIRST_FRAMES;
	thread_set_cell(thread->root);
	thread->root->meter.small_limit = 0;
	calibrate_probe(thread);
	pthread_setspecific(threads.exit_key, thread);
	self.busy = busy;
	return thread;
}

void thread_detach(void)
{
	self = (struct self)DETACHED;
}

/* A signal handler that left by longjmp never cleared the mark. No handler runs this close to it.
 */
static bool is_abandoned(uintptr_t busy, uintptr_t stack)
{
	return stack >= busy && stack - busy < 512;
}

struct thread *thread_enter(void)
{
	const uintptr_t stack = arch_stack_pointer();
	if (unlikely(self.busy) && !is_abandoned(self.busy, stack))
		return NULL;
	if (unlikely(!self.thread) &&
	    (!process_start() || self.refused || (!self.thread && !thread_attach(clock_now()))))
		return NULL;
	self.busy = stack;
	compiler_barrier();
	return self.thread;
}

void thread_run_aside(void (*job)(void))
{
	struct thread *const thread = thread_enter();
	if (!thread)
		return;
	const int before = errno;
	const uint64_t start = clock_now();
	struct record_cell *const cell = self.cell;
	self.cell = &detached_cell;
	job();
	self.cell = cell;
	thread_charge_probe(thread, clock_now() - start);
	errno = before;
	thread_leave();
}

void thread_detour(struct thread *thread, enum detour detour, bool on)
{
	if (on)
		__atomic_fetch_or(&thread->shared->detour, detour, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(&thread->shared->detour, ~(uint32_t)detour, __ATOMIC_SEQ_CST);
}

void threads_detour(enum detour detour, bool on)
{
	threads.detours = on ? threads.detours | detour : threads.detours & ~(uint32_t)detour;
	for (struct thread *thread = threads.newest; thread; thread = thread->next)
		thread_detour(thread, detour, on);
}

const struct path *threads_stage(void)
{
	return __atomic_load_n(&threads.stage, __ATOMIC_ACQUIRE);
}

void threads_set_stage(const struct path *stage)
{
	__atomic_store_n(&threads.stage, stage, __ATOMIC_SEQ_CST);
	/* Each thread notices at its next hook or request, with no test on either fast path. */
	for (struct thread *thread = threads.newest; thread; thread = thread->next) {
		if (thread->is_main || !thread->shared->running)
			continue;
		thread_detour(thread, DETOUR_FOLLOW, true);
		struct record_cell *cell = (struct record_cell *)thread->shared->current;
		if (cell)
			cell->meter.small_limit = 0;
	}
}

void threads_after_fork(void)
{
	threads.newest = threads.cursor = NULL;
	threads.count = 0;
	threads.stage = NULL;
	thread_detach();
	self.busy = arch_stack_pointer();
}

/* pthread_create is interposed so that a thread's time counts from its start, even if it never
 * allocates. The routine waits in a slot here, and is tail-called so as to leave no frame. */
static struct launch {
	struct lock taken;
	void *(*routine)(void *), *argument;
} launches[1024];

static void *launch_thread(void *argument)
{
	struct launch *slot = argument;
	void *(*const routine)(void *) = slot->routine, *const its_argument = slot->argument;
	lock_release(&slot->taken);
	if (thread_enter())
		thread_leave();
	return routine(its_argument);
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument)
{
	struct launch *slot = launches, *const end = process_start() ? launches + COUNT_OF(launches)
	                                                             : slot;
	while (slot < end && !lock_try(&slot->taken))
		slot++;
	if (slot == end)
		return next_libc.pthread_create(id, attributes, routine, argument);
	slot->routine = routine;
	slot->argument = argument;
	const int error = next_libc.pthread_create(id, attributes, launch_thread, slot);
	if (error)
		lock_release(&slot->taken);
	return error;
}
