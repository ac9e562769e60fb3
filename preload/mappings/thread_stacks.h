/* Follows the stacks that glibc maps for threads. A stack's site is the call of pthread_create().
 * It stays after its thread's end, until it is used again or found to have gone. */
#pragma once

#include "mappings/mappings.h"

struct stack_sample {
	struct mapping_sample mapping;
	size_t size;
};

/* The creator calls the first, and the new thread the other two. Each is busy. */
struct stack_sample thread_stack_sample(struct thread *creator, const pthread_attr_t *attributes);
void thread_stack_begin(struct thread *thread, struct stack_sample sample);
void thread_stack_end(struct thread *thread);
