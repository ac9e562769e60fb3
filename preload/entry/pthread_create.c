/* pthread_create is interposed so that a thread's time counts from its start, even if it never
 * allocates, and so that its stack has a site. The routine waits in a slot here, and is tail-called
 * so that it leaves no frame. */
#include "base/lock.h"
#include "base/system.h"
#include "mappings/thread_stacks.h"
#include "memory/rss.h"
#include "runtime/process.h"
#include "sample/budget.h"

static struct start {
	struct lock taken;
	void *(*routine)(void *);
	void *argument;
	struct stack_sample stack;
} starts[1024];

static struct start *take_slot(void)
{
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (lock_try(&starts[i].taken))
			return &starts[i];
	return NULL;
}

static void leave_on_budget(struct thread *thread, uint64_t start, struct stack_sample stack)
{
	const uint64_t cost = thread_charge_probe(thread, clock_now() - start);
	if (stack.mapping.site)
		budget_spend(clock_ns(cost));
	rss_sample_if_due(thread, start);
	thread_leave();
}

static struct stack_sample sample_stack(const pthread_attr_t *attributes)
{
	struct thread *const thread = process_enter();
	if (!thread)
		return (struct stack_sample){0};
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	const struct stack_sample stack = thread_stack_sample(thread, attributes);
	leave_on_budget(thread, start, stack);
	return stack;
}

NOINLINE static void follow_stack(struct stack_sample stack)
{
	struct thread *const thread = stack.size ? thread_enter() : NULL;
	if (!thread)
		return;
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	thread_stack_begin(thread, stack);
	leave_on_budget(thread, start, stack);
}

static void *start_thread(void *data)
{
	struct start *slot = data;
	void *(*const routine)(void *) = slot->routine;
	void *const argument = slot->argument;
	const struct stack_sample stack = slot->stack;
	lock_release(&slot->taken);
	process_attach_thread();
	follow_stack(stack);
	return routine(argument);
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument)
{
	struct start *slot = process_start() ? take_slot() : NULL;
	if (!slot)
		return real_libc.pthread_create(id, attributes, routine, argument);
	slot->routine = routine;
	slot->argument = argument;
	slot->stack = sample_stack(attributes);
	const int error = real_libc.pthread_create(id, attributes, start_thread, slot);
	if (error)
		lock_release(&slot->taken);
	return error;
}
