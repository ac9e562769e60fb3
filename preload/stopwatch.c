#include "stopwatch.h"

#include "store.h"
#include "thread.h"

#include <sys/resource.h>
#include <sys/rseq.h>

enum { CHECK_EVERY_NS = 2000000, SHORT_NS = 4000, NOISE_NS = 3000, WORTH_CORRECTING_NS = 100000 };

/* A critical section of no instructions. The kernel insists on a signature before its abort
 * address. */
static const uint32_t signature[2] = {RSEQ_SIG};
static const struct rseq_cs empty_section = {.start_ip = (uintptr_t)signature,
                                             .abort_ip = (uintptr_t)&signature[1]};

/* Without rseq, every lap counts as interrupted if it is long, and the switch count decides. */
static void poll_interruption(struct stopwatch *watch)
{
	if (!__rseq_size)
		return;
	volatile struct rseq *area =
	        (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
	watch->totals.interruptions += area->rseq_cs != (uintptr_t)&empty_section;
	area->rseq_cs = (uintptr_t)&empty_section;
}

static void read_totals(struct stopwatch *watch)
{
	struct absences *const totals = &watch->totals;
	struct rusage usage;
	const uint64_t cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = clock_now();
	watch->checked_at = self.shared->alive_at = now;
	if (!cpu_ns)
		return;
	const uint64_t off_cpu_ns = monotonic_ns() - cpu_ns;
	watch->was_away = (int64_t)(off_cpu_ns - totals->off_cpu_ns) >= NOISE_NS;
	totals->off_cpu_ns = off_cpu_ns;
	watch->off_cpu_ticks = now - round_unsigned(clock_ticks((double)cpu_ns));
	if (watch->was_away && sys(getrusage, RUSAGE_THREAD, &usage) == 0) {
		totals->sleeps = (uint64_t)usage.ru_nvcsw;
		totals->switches = (uint64_t)usage.ru_nivcsw;
	}
}

/* What a record needs if the process is killed. */
static void keep_record_fresh(uint64_t now)
{
	static uint64_t due;
	if (now < due)
		return;
	const uint64_t age = now - host_clock.first_ticks,
	               longest = round_unsigned(clock_ticks(2e7));
	due = now + (age < longest ? age : longest);
	clock_refine();
	record->ns_per_tick = host_clock.ns_per_tick;
	const uint64_t cpu_ns = system_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (cpu_ns && record->state == RECORD_RUNNING)
		record->cpu_ns = cpu_ns;
}

uint64_t stopwatch_cpu_ticks(const struct stopwatch *watch, uint64_t now)
{
	return now - watch->off_cpu_ticks;
}

void stopwatch_prepare(struct stopwatch *watch, struct lap *lap, uint64_t now)
{
	if ((double)(now - watch->checked_at) * host_clock.ns_per_tick > CHECK_EVERY_NS) {
		keep_record_fresh(now);
		read_totals(watch);
	}
	poll_interruption(watch);
	lap->before = watch->totals;
}

bool stopwatch_check(struct stopwatch *watch, const struct lap *lap, uint64_t *ticks)
{
	const double ns = (double)*ticks * host_clock.ns_per_tick;
	if (ns < SHORT_NS)
		return true;
	poll_interruption(watch);
	const bool interrupted =
	        !__rseq_size || watch->totals.interruptions != lap->before.interruptions;
	if (!interrupted && ns < WORTH_CORRECTING_NS)
		return true;
	read_totals(watch);
	const struct absences *now = &watch->totals, *before = &lap->before;
	const double away_ns = (double)(int64_t)(now->off_cpu_ns - before->off_cpu_ns);
	const bool preempted = now->switches != before->switches;
	/* A sleep is the call's own doing. Without one, time away was taken by another task or
	 * guest. */
	if (away_ns < NOISE_NS ||
	    (!preempted && (now->sleeps != before->sleeps || ns < WORTH_CORRECTING_NS)))
		return true;
	if (ns - away_ns < WORTH_CORRECTING_NS)
		return false;
	*ticks = round_unsigned(clock_ticks(ns - away_ns));
	return true;
}
