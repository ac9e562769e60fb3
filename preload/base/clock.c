#include "base/clock.h"

#include "base/system.h"
#include "store/store.h"

struct clock host_clock = {.ns_per_tick = 1};

/* Reads both clocks at one moment: the tightest of a few tries was not interrupted. */
static void read_both(uint64_t *ticks, uint64_t *ns)
{
	uint64_t tightest = UINT64_MAX;
	for (int tries = 0; tries < 3; tries++) {
		const uint64_t before = clock_now(), middle = monotonic_ns(), after = clock_now();
		if (after - before <= tightest) {
			tightest = after - before;
			*ticks = before + tightest / 2;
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

/* Measures the tick rate over all the time since clock_init(). */
static void refine(void)
{
	uint64_t ticks = 0, ns = 0;
	if (!ARCH_X86 || host_clock.source != CLOCK_SOURCE_TICKS)
		return;
	read_both(&ticks, &ns);
	if (ticks > host_clock.first_ticks && ns > host_clock.first_ns)
		host_clock.ns_per_tick = (double)(ns - host_clock.first_ns) /
		                         (double)(ticks - host_clock.first_ticks);
}

void clock_note_in_record(void)
{
	const uint64_t cpu_ns = system_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (cpu_ns)
		record->cpu_ns = cpu_ns;
	refine();
	record->ns_per_tick = host_clock.ns_per_tick;
}

void clock_stop(void)
{
	host_clock.stopped_at = clock_now();
	host_clock.source = CLOCK_SOURCE_STOPPED;
}

double clock_ticks(double ns)
{
	return ns / host_clock.ns_per_tick;
}

uint64_t clock_ns(uint64_t ticks)
{
	return round_unsigned((double)ticks * host_clock.ns_per_tick);
}
