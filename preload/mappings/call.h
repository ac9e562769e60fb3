/* Brackets wallprof's work in a call that hands out memory, but is not one of the allocator's. The
 * thread is busy in between, unless begin_call() returns false. */
#pragma once

#include "memory/rss.h"
#include "sample/budget.h"
#include "scopes/context.h"

struct call {
	struct thread *thread;
	uint64_t start;
};

INLINE bool begin_call_without_census(struct call *call)
{
	call->thread = fork_page.owns_state && rss_watch.due != UINT64_MAX ? thread_enter() : NULL;
	if (!call->thread)
		return false;
	call->start = clock_now();
	thread_read_schedule_if_due(call->thread, call->start);
	context_follow_stage(call->thread, call->start);
	return true;
}

/* The record must agree with the kernel: after new pages are noted, and before old ones are. */
INLINE void take_census_if_due(struct call *call)
{
	if (likely(call->start < rss_watch.due))
		return;
	HOLD_FLOATS;
	const uint64_t before = clock_now();
	rss_sample(call->thread);
	call->start += clock_now() - before;
}

INLINE bool begin_call(struct call *call)
{
	if (!begin_call_without_census(call))
		return false;
	take_census_if_due(call);
	return true;
}

INLINE void end_call(const struct call *call, bool was_sampled)
{
	const uint64_t cost = thread_charge_probe(call->thread, clock_now() - call->start);
	if (was_sampled)
		budget_spend(clock_ns(cost));
	thread_leave();
}
