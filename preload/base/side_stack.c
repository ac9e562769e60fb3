#include "base/side_stack.h"

#include "base/lock.h"
#include "base/system.h"

#include <sys/single_threaded.h>

enum { STACKS = 64, STACK_BYTES = 256 << 10 };

static struct side_stack {
	_Alignas(64) struct lock lock;
	char *bytes;
} stacks[STACKS];

static struct side_stack *borrow(void)
{
	for (struct side_stack *stack = stacks; stack < stacks + STACKS; stack++) {
		if (stack->lock.held || !lock_try(&stack->lock))
			continue;
		if (stack->bytes || (stack->bytes = system_map(STACK_BYTES)))
			return stack;
		lock_release(&stack->lock);
		break;
	}
	return NULL;
}

bool sidestack_run(void (*function)(void *), void *argument, bool briefly)
{
	/* A collector that stops threads by a signal would scan from here to the thread's stack. */
	const bool blocking = !briefly || !__libc_single_threaded;
	uint64_t mask = 0;
	if (blocking && !system_block_signals(&mask))
		return false;
	struct side_stack *stack = borrow();
	if (stack) {
		arch_call_on_stack(argument, function, stack->bytes + STACK_BYTES);
		lock_release(&stack->lock);
	}
	if (blocking)
		system_restore_signals(mask);
	return stack;
}

void sidestack_after_fork(void)
{
	for (size_t i = 0; i < STACKS && stacks[i].bytes; i++)
		lock_release(&stacks[i].lock);
}
