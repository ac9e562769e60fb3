#include "base/clock.h"

struct clock host_clock = {.ns_per_tick = 1};

/* Reads both clocks at one moment. The tightest of a few tries was not interrupted. */
static void read_both(uint64_t *ticks, uint64_t *ns)
{
	uint64_t tightest = UINT64_MAX;
	for (int tries = 0; tries < 3; tries++) {
		const uint64_t before = clock_now();
		const uint64_t middle = monotonic_ns();
		const uint64_t span = clock_now() - before;
		if (span <= tightest) {
			tightest = span;
			*ticks = before + span / 2;
			*ns = middle;
		}
	}
}

void clock_init(void)
{
	if (!arch_ticks_are_steady())
		host_clock.source = CLOCK_SOURCE_SYSTEM;
	read_both(&host_clock.first_ticks, &host_clock.first_ns);
}

void clock_refine(void)
{
	uint64_t ticks = 0, ns = 0;
	if (!ARCH_X86 || host_clock.source != CLOCK_SOURCE_TICKS)
		return;
	read_both(&ticks, &ns);
	if (ticks > host_clock.first_ticks && ns > host_clock.first_ns)
		host_clock.ns_per_tick = (double)(ns - host_clock.first_ns) /
		                         (double)(ticks - host_clock.first_ticks);
}

void clock_stop(void)
{
	host_clock.stopped_at = clock_now();
	host_clock.source = CLOCK_SOURCE_STOPPED;
}
