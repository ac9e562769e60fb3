/* A scheduler maps a new stack for each short fiber, and unmaps it when the fiber ends.
 *
 * batch: first
 * cause: mapped refaults
 * remedy: reuse
 * improves: faults 20
 */
#include "plumbing.h"

#include <ucontext.h>

#define STACK (512 * KIB)

static void handle(void)
{
	char request[96 * KIB];
	fill(request, sizeof request);
	work(25);
}

static char *new_stack(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
	char *stack = mmap(NULL, STACK, PROT_READ | PROT_WRITE, flags, -1, 0); /* culprit */
	require(stack != MAP_FAILED && mprotect(stack, 64 * KIB, PROT_NONE) == 0);
	return stack;
}

static void run_fiber(char *stack)
{
	ucontext_t scheduler, fiber;
	require(getcontext(&fiber) == 0);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
	fiber.uc_link = &scheduler;
	makecontext(&fiber, handle, 0);
	require(swapcontext(&scheduler, &fiber) == 0);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	char *kept = fixed ? new_stack() : NULL;
	for (int i = 0; i < 12000; i++) {
		char *stack = kept ? kept : new_stack();
		run_fiber(stack);
		if (stack != kept)
			munmap(stack, STACK);
	}
	report();
}
