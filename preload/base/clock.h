/* The clock: the processor's counter where it is steady, else CLOCK_MONOTONIC. */
#pragma once

#include "base/arch.h"

enum clock_source { CLOCK_SOURCE_TICKS, CLOCK_SOURCE_SYSTEM, CLOCK_SOURCE_STOPPED };

extern HIDDEN struct clock {
	enum clock_source source;
	double ns_per_tick;
	uint64_t first_ticks, first_ns, stopped_at;
} host_clock;

void clock_init(void);
/* Brings the tick rate and the process's CPU time up to date. */
void clock_note_in_record(void);
/* For a host that has switched its time stamp counter off. */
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

double clock_ticks(double ns);
uint64_t clock_ns(uint64_t ticks);
