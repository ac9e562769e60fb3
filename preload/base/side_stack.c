#include "base/side_stack.h"

#include "base/lock.h"
#include "base/system.h"

#include <sys/single_threaded.h>

enum { STACK_COUNT = 64, STACK_BYTES = 256 << 10 };

static struct side_stack {
	_Alignas(CACHE_LINE_BYTES) struct lock lock;
	char *bytes;
} stacks[STACK_COUNT];

static struct side_stack *take_stack(void)
{
	for (struct side_stack *stack = stacks; stack < stacks + STACK_COUNT; stack++)
		if (!stack->lock.held && lock_try(&stack->lock))
			return stack;
	return NULL;
}

static bool run_on_any_stack(void (*job)(void *), void *argument)
{
	struct side_stack *stack = take_stack();
	if (!stack)
		return false;
	if (!stack->bytes)
		stack->bytes = system_map(STACK_BYTES);
	const bool mapped = stack->bytes;
	if (mapped)
		arch_call_on_stack(argument, job, stack->bytes + STACK_BYTES);
	lock_release(&stack->lock);
	return mapped;
}

bool side_stack_run(void (*job)(void *), void *argument, enum job_length length)
{
	if (length == JOB_BRIEF && __libc_single_threaded)
		return run_on_any_stack(job, argument);
	/* A collector that stops threads by a signal would scan from here to the thread's stack. */
	uint64_t mask;
	if (!system_block_signals(&mask))
		return false;
	const bool done = run_on_any_stack(job, argument);
	system_restore_signals(mask);
	return done;
}

static void do_nothing(void *unused)
{
	(void)unused;
}

void side_stack_prepare(void)
{
	side_stack_run(do_nothing, NULL, JOB_BRIEF);
}

void side_stacks_after_fork(void)
{
	for (size_t i = 0; i < STACK_COUNT && stacks[i].bytes; i++)
		lock_release(&stacks[i].lock);
}
