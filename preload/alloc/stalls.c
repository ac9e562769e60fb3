#include "alloc/stalls.h"

#include "base/config.h"
#include "stacks/sites.h"
#include "store/store.h"

/* A call counts as a stall from STALL_NS on, and may be listed among the slowest from SLOW_NS. */
enum { STALL_NS = 10000, SLOW_NS = 1000 };

static uint64_t ticks_since(const struct record_stall *stall, uint64_t since)
{
	return stall->start >= since ? stall->ticks : 0;
}

/* Returns the entry that a call this slow would replace, or null. */
static struct record_stall *place_for(enum span span, uint64_t ticks)
{
	const uint64_t since = span_start(record, span);
	struct record_stall *const stalls = self.shared->stalls[span], *shortest = stalls;
	for (size_t i = 1; i < RECORD_STALLS; i++)
		if (ticks_since(&stalls[i], since) < ticks_since(shortest, since))
			shortest = &stalls[i];
	return ticks > ticks_since(shortest, since) ? shortest : NULL;
}

void stalls_note(struct thread *thread, const struct cell *cell, struct record_stall call)
{
	const double ns = clock_ns(call.ticks);
	if (ns < SLOW_NS)
		return;
	if (ns >= STALL_NS) {
		thread->stalls++;
		thread->stall_ticks += call.ticks;
	}
	call.cell = cell->offset;
	call.tid = self.shared->tid;
	for (enum span span = 0; span < spans_in_use(record); span++) {
		struct record_stall *const place = place_for(span, call.ticks);
		if (!place)
			continue;
		if (!call.site && config.stacks != STACKS_OFF)
			call.site = offset_of(sites_find(thread, cell, SITE_HEAP));
		*place = call;
	}
}
