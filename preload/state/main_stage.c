#include "state/main_stage.h"

#include "store/store.h"

static const struct path *current;
static struct thread *followers;

const struct path *main_stage(void)
{
	return __atomic_load_n(&current, __ATOMIC_SEQ_CST);
}

void main_stage_set(const struct path *stage)
{
	__atomic_store_n(&current, stage, __ATOMIC_SEQ_CST);
	struct thread *next = __atomic_exchange_n(&followers, NULL, __ATOMIC_SEQ_CST);
	while (next) {
		struct thread *const thread = next;
		next = thread->next_follower;
		__atomic_store_n(&thread->is_follower, false, __ATOMIC_SEQ_CST);
		/* The thread notices at its next hook or request, with no added test on either
		 * path. */
		thread_set_slow(thread, SLOW_STAGE_CHANGED, true);
		struct record_cell *const cell =
		        OBJECT_AT(struct record_cell, thread->shared->current);
		if (cell)
			cell->counts.fast_limit = 0;
	}
}

void main_stage_follow(struct thread *thread)
{
	thread_set_slow(thread, SLOW_STAGE_CHANGED, false);
	if (thread->is_main || __atomic_exchange_n(&thread->is_follower, true, __ATOMIC_SEQ_CST))
		return;
	thread->next_follower = __atomic_load_n(&followers, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&followers, &thread->next_follower, thread, false,
	                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
}

void main_stage_after_fork(void)
{
	current = NULL;
	followers = NULL;
}
