#include "mappings/thread_stacks.h"

#include "base/system.h"

/* Returns 0 if the program gives the thread a stack of its own. */
static size_t stack_size_of(const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	void *low = NULL;
	size_t given = 0, size = 0;
	if (!attributes)
		pthread_attr_init(&defaults);
	else if (pthread_attr_getstack(attributes, &low, &given) == 0 && (uintptr_t)low + given)
		return 0;
	pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
	return size & -system_page_size();
}

/* Most of a stack is never touched, so each is sampled as if it were small. */
struct stack_sample thread_stack_sample(struct thread *creator, const pthread_attr_t *attributes)
{
	enum { USUAL_RESIDENT_BYTES = 64 << 10 };
	const size_t size = stack_size_of(attributes);
	if (!size)
		return (struct stack_sample){0};
	return (struct stack_sample){mapping_sample(creator, SITE_STACK, USUAL_RESIDENT_BYTES),
	                             size};
}

/* glibc keeps a thread's descriptor at the top of its stack. */
void thread_stack_begin(struct thread *thread, struct stack_sample sample)
{
	const uintptr_t to = system_round_up_to_page((uintptr_t)pthread_self() + 1);
	const uintptr_t from = to - sample.size;
	mapping_forget(thread, from, to);
	mapping_begin(thread, sample.mapping, from, to, 0);
	if (sample.mapping.site)
		thread->stack = (struct stack_range){from, to};
}

/* glibc gives back all of the stack that is more than this far below its pointer. */
void thread_stack_end(struct thread *thread)
{
	enum { KEPT_BYTES = 16 << 10 };
	const struct stack_range stack = thread->stack;
	const uintptr_t kept = (arch_stack_pointer() & -system_page_size()) - KEPT_BYTES;
	if (kept <= stack.from || kept >= stack.to)
		return;
	mapping_check(thread, stack.from);
	mapping_forget(thread, stack.from, kept);
}
