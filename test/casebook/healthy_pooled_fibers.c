/* A scheduler runs many tasks on a fixed set of fibers, whose large stacks are barely touched.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"
#include <ucontext.h>

#define FIBERS 256
#define STACK_SIZE MIB

static ucontext_t scheduler, fibers[FIBERS];
static int current;
static long finished;

static void run_tasks(void)
{
	for (;;) {
		char message[6 * KIB];
		fill(message, sizeof message);
		for (int part = 0; part < 3; part++) {
			work(40);
			swapcontext(&fibers[current], &scheduler);
		}
		finished++;
	}
}

static void create_fiber(ucontext_t *fiber)
{
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	require(stack != MAP_FAILED);
	require(mprotect(stack, 4 * KIB, PROT_NONE) == 0);
	getcontext(fiber);
	fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
	makecontext(fiber, run_tasks, 0);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int i = 0; i < FIBERS; i++)
		create_fiber(&fibers[i]);
	for (; finished < 13000; current = (current + 1) % FIBERS)
		swapcontext(&scheduler, &fibers[current]);
	report();
}
