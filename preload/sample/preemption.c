#include "sample/preemption.h"

#include "base/clock.h"
#include "base/system.h"
#include "store/store.h"

#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/single_threaded.h>

enum {
	SHORT_NS = 4000,   /* A shorter sample cannot hold a context switch. */
	NOISE_NS = 3000,   /* The two clocks may differ by this much with no absence. */
	SWITCH_NS = 25000, /* A context switch itself takes up to this much CPU time. */
	LONG_NS = 100000,  /* A longer sample is checked even if no preemption was seen. */
};

/* The totals are read again at these ages. A system call leaves the allocator's branches cold, so
 * a sample that stands for many calls makes do with older totals. */
enum { FRESH_NS = 2000000, AFTER_SAMPLE_NS = 8000000, STALE_NS = 32000000, MANY_CALLS = 64 };

/* The critical section has no instructions. The kernel wants a signature before its abort address.
 */
static const uint32_t signature[2] = {RSEQ_SIG};
static const struct rseq_cs empty_section = {.start_ip = (uintptr_t)signature,
                                             .abort_ip = (uintptr_t)&signature[1]};

/* Without rseq this stays at 0, and the count of context switches decides. */
static uint64_t count_interruptions(struct preemption *state)
{
	if (!__rseq_size)
		return 0;
	volatile struct rseq *area =
	        (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
	if (area->rseq_cs != (uintptr_t)&empty_section)
		state->totals.interruptions++;
	area->rseq_cs = (uintptr_t)&empty_section;
	return state->totals.interruptions;
}

/* While the process has more work than cores, a thread that sleeps only makes room for another. */
static bool is_queued_for_cores(const struct preemption *state)
{
	return record->busy_cores > 0.75F && state->queued_ns > state->cpu_ns / 4;
}

static void read_totals(struct preemption *state)
{
	struct absences *const totals = &state->totals;
	const uint64_t cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const uint64_t now = clock_now();
	const uint64_t away = now - state->read_at - clock_ticks((double)(cpu_ns - state->cpu_ns));
	const bool is_first = !state->read_at;
	state->read_at = state->shared->alive_at = now;
	state->interruptions_read = totals->interruptions;
	if (!cpu_ns)
		return;
	state->cpu_ns = cpu_ns;
	totals->off_cpu_ticks += away;
	struct rusage usage;
	if (clock_ns(away) < NOISE_NS || sys(getrusage, RUSAGE_THREAD, &usage) != 0)
		return;
	/* The time away may have been sleep, so each preemption is given one time slice at most. */
	const uint64_t slices =
	        clock_ticks(TIME_SLICE_NS) * ((uint64_t)usage.ru_nivcsw - totals->switches);
	const uint64_t preempted = is_first ? 0 : LESSER(slices, away);
	state->queued_ns += (uint64_t)clock_ns(preempted);
	if (!is_queued_for_cores(state))
		state->shared->preempted_ticks += preempted;
	totals->sleeps = (uint64_t)usage.ru_nvcsw;
	totals->switches = (uint64_t)usage.ru_nivcsw;
}

bool preemption_prepare(struct preemption *state, uint32_t weight, uint64_t now)
{
	const double age_limit_ns = weight < MANY_CALLS || !__rseq_size ? FRESH_NS : STALE_NS;
	if (count_interruptions(state) == state->interruptions_read &&
	    clock_ns(now - state->read_at) < age_limit_ns)
		return true;
	read_totals(state);
	if (count_interruptions(state) == state->interruptions_read)
		return true;
	read_totals(state);
	return false;
}

void preemption_refresh(struct preemption *state, uint64_t now)
{
	if (clock_ns(now - state->read_at) >= AFTER_SAMPLE_NS)
		read_totals(state);
}

uint64_t preemption_exclude(struct preemption *state, uint64_t ticks)
{
	if (clock_ns(ticks) < LONG_NS)
		return ticks;
	const struct absences before = state->totals;
	const uint64_t since_read = clock_now() - state->read_at;
	read_totals(state);
	/* If the totals were read within the work, they no longer show how it was interrupted. */
	const uint64_t away = rise_between(before.off_cpu_ticks, state->totals.off_cpu_ticks);
	if (since_read < ticks)
		return rise_between(away, since_read);
	return state->totals.switches != before.switches ? rise_between(away, ticks) : ticks;
}

bool preemption_correct(struct preemption *state, const struct absences *before, uint64_t *ticks)
{
	const double ns = clock_ns(*ticks);
	state->waited_for_lock = false;
	state->slept_ticks = 0;
	if (ns < SHORT_NS)
		return true;
	const bool interrupted =
	        !__rseq_size || count_interruptions(state) != before->interruptions;
	const bool may_show_contention = !__libc_single_threaded && !record->contended;
	if (!interrupted && ns < LONG_NS && !may_show_contention)
		return true;
	/* Reading the CPU clock makes the kernel notice that a time slice is over, as it often is
	 * after a long call. That absence comes after the call, and is no part of it. */
	const uint64_t ended = clock_now();
	read_totals(state);
	const double away_ns = clock_ns(state->totals.off_cpu_ticks - before->off_cpu_ticks) -
	                       clock_ns(state->read_at - ended);
	const bool preempted = state->totals.switches != before->switches;
	const uint64_t sleeps = state->totals.sleeps - before->sleeps;
	if (sleeps && is_queued_for_cores(state)) {
		*ticks = clock_ticks(GREATER(ns - away_ns, 0));
		return ns > away_ns;
	}
	/* Sleeps as short as this sample are waits for a lock, and the sample most likely was one.
	 */
	if (sleeps && away_ns < ns * (double)sleeps && may_show_contention)
		state->waited_for_lock = true;
	const double slices_ns =
	        (double)(state->totals.switches - before->switches) * (double)TIME_SLICE_NS;
	if (sleeps)
		state->slept_ticks = clock_ticks(LESSER(away_ns, ns) - slices_ns);
	/* A sleep is the call's own doing. Any other absence went to another task or guest. */
	if (away_ns < NOISE_NS || (!preempted && (sleeps || ns < LONG_NS)))
		return true;
	/* A call that also slept keeps what its preemptions cannot explain. */
	const double own_ns = ns - (sleeps ? LESSER(away_ns, slices_ns) : away_ns);
	if (own_ns < (preempted ? SWITCH_NS : LONG_NS))
		return false;
	*ticks = clock_ticks(own_ns);
	return true;
}
