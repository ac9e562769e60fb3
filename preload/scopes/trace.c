#include "scopes/trace.h"

#include "store/store.h"

#include <string.h>

enum { FIRST_EVENTS = 16, GROWTH = 4 };

/* Keeps the old ring if the record has no room for a larger one. */
static void enlarge(struct thread *thread)
{
	const uint64_t capacity = thread->trace ? GROWTH * thread->trace_capacity : FIRST_EVENTS;
	struct record_trace *ring = store_take(sizeof *ring + capacity * sizeof *ring->events);
	if (!ring)
		return;
	ring->capacity = capacity;
	if (thread->trace)
		memcpy(ring->events, thread->trace->events,
		       thread->trace_capacity * sizeof *ring->events);
	thread->trace = ring;
	thread->trace_capacity = capacity;
	__atomic_store_n(&thread->shared->trace, offset_of(ring), __ATOMIC_RELEASE);
}

void trace_add(struct thread *thread, struct record_event event)
{
	const uint64_t count = thread->shared->trace_events;
	if (count == thread->trace_capacity && count < RECORD_TRACE_EVENTS)
		enlarge(thread);
	if (!thread->trace)
		return;
	thread->trace->events[count % thread->trace_capacity] = event;
	__atomic_store_n(&thread->shared->trace_events, count + 1, __ATOMIC_RELEASE);
}
