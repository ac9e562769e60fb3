/* The host's own view of its RSS: a census now and then, one before each fall from a new peak, and
 * a thorough one for each log. The thread is busy, and does not have the heap's lock. */
#pragma once

#include "memory/site_levels.h"
#include "state/thread.h"

extern HIDDEN struct rss_watch {
	uint64_t due;
	double high_bytes; /* This is the most of `asked_bytes` since the last look for a peak. */
	double least_fall_bytes;
	bool has_file_copies; /* Only a thorough census sees the written pages of a private file. */
} rss_watch;

void rss_sample(struct thread *thread);
void rss_look_for_peak(struct thread *thread, double falling_bytes);

INLINE void rss_sample_if_due(struct thread *thread, uint64_t now)
{
	if (unlikely(now >= rss_watch.due))
		rss_sample(thread);
}

/* Tells whether giving this much back would end what may be a peak. */
INLINE bool rss_may_be_at_peak(double falling_bytes)
{
	rss_watch.high_bytes = GREATER(rss_watch.high_bytes, asked_bytes);
	return rss_watch.high_bytes - asked_bytes + falling_bytes >= rss_watch.least_fall_bytes;
}

/* `vector` has RESIDENCY_PAGES bytes. */
void rss_measure_thoroughly(uint8_t *vector);
/* `is_wanted` says whether the process is to be watched at all. */
void rss_begin_record(bool is_wanted);
