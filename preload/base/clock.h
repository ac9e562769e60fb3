/* The clock that all times in a record are read from. It counts ticks: the processor's where they
 * are steady, and otherwise the nanoseconds of CLOCK_MONOTONIC. */
#pragma once

#include "base/arch.h"

enum clock_source { CLOCK_SOURCE_TICKS, CLOCK_SOURCE_SYSTEM, CLOCK_SOURCE_STOPPED };

extern HIDDEN struct clock {
	enum clock_source source;
	double ns_per_tick;
	uint64_t first_ticks, first_ns, stopped_at;
} host_clock;

void clock_init(void);
/* Measures the tick rate again, over all the time since clock_init(). */
void clock_refine(void);
/* A host may switch its time stamp counter off, after which reading it would be fatal. */
void clock_stop(void);

INLINE uint64_t clock_now(void)
{
	if (likely(host_clock.source == CLOCK_SOURCE_TICKS))
		return arch_ticks();
	return host_clock.source == CLOCK_SOURCE_SYSTEM ? monotonic_ns() : host_clock.stopped_at;
}

INLINE uint64_t clock_now_fenced(void)
{
	arch_fence();
	const uint64_t now = clock_now();
	arch_fence();
	return now;
}

/* A difference of two readings may be negative, so `ticks` is taken as signed. */
INLINE double clock_ns(uint64_t ticks)
{
	return (double)(int64_t)ticks * host_clock.ns_per_tick;
}

INLINE uint64_t clock_ticks(double ns)
{
	return round_unsigned(ns / host_clock.ns_per_tick);
}
