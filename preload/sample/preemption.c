#include "sample/preemption.h"

#include "runtime/calibration.h"
#include "state/thread.h"
#include "store/store.h"

#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/single_threaded.h>

enum { SHORT_NS = 4000, NOISE_NS = 3000, LONG_NS = 100000 };
/* A context switch takes up to this much CPU time, so a shorter lap cannot be corrected for one. */
enum { SWITCH_NS = 25000 };
/* The ages at which totals are read again. A system call leaves the allocator's branches cold, so
 * a lap that stands for many calls makes do with older ones. */
enum { FRESH_NS = 2000000, RESTING_NS = 8000000, STALE_NS = 32000000, MANY_CALLS = 64 };

/* A critical section of no instructions. The kernel insists on a signature before its abort
 * address. */
static const uint32_t signature[2] = {RSEQ_SIG};
static const struct rseq_cs empty_section = {.start_ip = (uintptr_t)signature,
                                             .abort_ip = (uintptr_t)&signature[1]};

/* Without rseq, every lap counts as interrupted if it is long, and the switch count decides. */
static uint64_t poll_interruption(struct stopwatch *watch)
{
	if (!__rseq_size)
		return 0;
	volatile struct rseq *area =
	        (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
	watch->totals.interruptions += area->rseq_cs != (uintptr_t)&empty_section;
	area->rseq_cs = (uintptr_t)&empty_section;
	return watch->totals.interruptions;
}

static void read_totals(struct stopwatch *watch)
{
	struct absences *const totals = &watch->totals;
	struct rusage usage;
	const uint64_t cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = clock_now();
	const int64_t more_away =
	        (int64_t)(now - watch->checked_at -
	                  round_unsigned(clock_ticks((double)(cpu_ns - watch->cpu_ns))));
	const bool is_first = !watch->checked_at;
	watch->checked_at = self.shared->alive_at = now;
	watch->interruptions_checked = totals->interruptions;
	if (!cpu_ns)
		return;
	watch->cpu_ns = cpu_ns;
	totals->off_cpu_ticks += (uint64_t)more_away;
	if ((double)more_away >= clock_ticks(NOISE_NS) &&
	    sys(getrusage, RUSAGE_THREAD, &usage) == 0) {
		const uint64_t slices = round_unsigned(clock_ticks(TIME_SLICE_NS)) *
		                        ((uint64_t)usage.ru_nivcsw - totals->switches);
		if (!is_first)
			self.shared->preempted_ticks +=
			        slices < (uint64_t)more_away ? slices : (uint64_t)more_away;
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
	if (record->state != RECORD_RUNNING)
		return;
	clock_note_in_record();
	calibrate_flag_again();
}

uint64_t stopwatch_cpu_ticks(const struct stopwatch *watch, uint64_t now)
{
	return now - watch->totals.off_cpu_ticks;
}

static void refresh(struct stopwatch *watch, uint64_t now, double age_ns)
{
	if ((double)(int64_t)(now - watch->checked_at) * host_clock.ns_per_tick < age_ns)
		return;
	keep_record_fresh(now);
	read_totals(watch);
}

bool stopwatch_prepare(struct stopwatch *watch, struct lap *lap, uint32_t weight, uint64_t now)
{
	const bool disturbed = poll_interruption(watch) != watch->interruptions_checked;
	refresh(watch, now,
	        disturbed                             ? 0
	        : weight < MANY_CALLS || !__rseq_size ? FRESH_NS
	                                              : STALE_NS);
	const bool in_turn = poll_interruption(watch) == watch->interruptions_checked;
	if (!in_turn)
		read_totals(watch);
	lap->before = watch->totals;
	return in_turn;
}

void stopwatch_rest(struct stopwatch *watch, uint64_t now)
{
	refresh(watch, now, RESTING_NS);
}

bool stopwatch_check(struct stopwatch *watch, struct lap *lap, uint64_t *ticks)
{
	const double ns = (double)*ticks * host_clock.ns_per_tick;
	lap->waited = false;
	if (ns < SHORT_NS)
		return true;
	const bool interrupted =
	        !__rseq_size || poll_interruption(watch) != lap->before.interruptions;
	if (!interrupted && ns < LONG_NS && (__libc_single_threaded || record->contended))
		return true;
	read_totals(watch);
	const struct absences *now = &watch->totals, *before = &lap->before;
	const double away_ns = (double)(int64_t)(now->off_cpu_ticks - before->off_cpu_ticks) *
	                       host_clock.ns_per_tick;
	const bool preempted = now->switches != before->switches;
	const uint64_t sleeps = now->sleeps - before->sleeps;
	/* Sleeps that are as short as this lap are waits for a lock, and it was most likely one. */
	lap->waited = sleeps && away_ns < ns * (double)sleeps && !__libc_single_threaded;
	/* A sleep is the call's own doing. Without one, time away was taken by another task or
	 * guest. */
	if (away_ns < NOISE_NS || (!preempted && (sleeps || ns < LONG_NS)))
		return true;
	if (ns - away_ns < (preempted ? SWITCH_NS : LONG_NS))
		return false;
	*ticks = round_unsigned(clock_ticks(ns - away_ns));
	return true;
}
