/* Turns a thread's timings, of allocator calls and of leaves alike, into samples. It takes out the
 * probe's own time, and any time in which the thread was kept from running. */
#pragma once

#include "sample/sampler.h"
#include "sample/schedule.h"

/* A shorter timing cannot hold a context switch, and so needs no reading of the schedule. */
enum { SHORTEST_SWITCH_NS = 4000 };

/* `own_ticks` of the timing were wallprof's, and its probe reads `extra_ticks` more than an empty
 * one. The thread was kept from running for up to `lost_ns` of it. */
struct timing {
	uint64_t ticks, own_ticks;
	double extra_ticks, lost_ns;
};

/* Returns the corrected time, or 0 if the sample does not count. */
double timer_record(struct record_thread *shared, const struct pending_sample *sample,
                    struct timing timing);
