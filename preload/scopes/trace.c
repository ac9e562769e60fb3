#include "scopes/trace.h"

#include "store/store.h"

#include <string.h>

enum { FIRST_EVENTS = 16, GROWTH = 4 };

/* Keeps the old ring if the record has no room for a larger one. */
static void enlarge(struct record_thread *shared, const struct record_trace *old)
{
	const uint64_t capacity = old ? GROWTH * old->capacity : FIRST_EVENTS;
	struct record_trace *ring = store_take(sizeof *ring + capacity * sizeof *ring->events);
	if (!ring)
		return;
	ring->capacity = capacity;
	if (old)
		memcpy(ring->events, old->events, old->capacity * sizeof *old->events);
	__atomic_store_n(&shared->trace, offset_of(ring), __ATOMIC_RELEASE);
}

void trace_add(struct record_thread *shared, struct record_event event)
{
	struct record_trace *ring = object_at(shared->trace);
	if (!ring ||
	    (shared->trace_events == ring->capacity && ring->capacity < RECORD_TRACE_EVENTS))
		enlarge(shared, ring);
	ring = object_at(shared->trace);
	if (!ring)
		return;
	ring->events[shared->trace_events % ring->capacity] = event;
	__atomic_store_n(&shared->trace_events, shared->trace_events + 1, __ATOMIC_RELEASE);
}
