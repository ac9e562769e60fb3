#include "scopes/trace.h"

#include "store/store.h"

void trace_add(struct record_thread *shared, struct record_event event)
{
	if (!shared->trace)
		shared->trace = offset_of(store_take(RECORD_TRACE_EVENTS * sizeof event));
	struct record_event *ring = object_at(shared->trace);
	if (!ring)
		return;
	ring[shared->trace_events % RECORD_TRACE_EVENTS] = event;
	shared->trace_events++;
}
