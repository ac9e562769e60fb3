#include "advice/causes.h"

#include "profile/headline.h"

#include <math.h>

/* A smaller cost is not worth a change, whatever its share. */
static const double least_ns = 20e6, least_time_share = 0.1;
static const double slowest_fault_ns = 20e3;
enum { LEAST_SLEEPS = 8 };

static void add_time(GArray *findings, const struct profile *profile, enum cause cause, double ns,
                     double least_share)
{
	const struct headline *headline = &profile->headline;
	/* A program that mostly sleeps gains little, even if the allocator is most of its work. */
	const double whole_ns = fmax(headline->working_ns, (double)headline->elapsed_ns);
	const struct finding finding = {.cause = cause,
	                                .cost = ns,
	                                .share = ns / whole_ns,
	                                .process = profile_main_process(profile)};
	if (ns >= least_ns && ns >= least_share * headline->working_ns)
		g_array_append_val(findings, finding);
}

/* Slow calls hold the faults that are taken inside the allocator, and its system calls. */
static double kernel_ns_in_calls(const struct headline *headline, double slow_ns)
{
	return CLAMP((double)headline->system_ns - headline->first_touch.value -
	                     headline->mapped_touch.value,
	             0, slow_ns);
}

static void find_faults(GArray *findings, const struct profile *profile, double slow_ns)
{
	const struct headline *headline = &profile->headline;
	const struct log_touch *touch = &profile->touch;
	const double page_bytes = 4096, small_bytes = (double)headline->minor_faults * page_bytes;
	const double repeated =
	        touch->huge_bytes
	                ? (double)touch->repeated_bytes / (small_bytes + (double)touch->huge_bytes)
	                : (double)touch->repeated_faults / fmax((double)headline->minor_faults, 1);
	const double faults_ns =
	        headline->first_touch.value + kernel_ns_in_calls(headline, slow_ns);
	add_time(findings, profile, CAUSE_REFAULTS,
	         (faults_ns + headline->mapped_touch.value) * fmin(repeated, 1), least_time_share);
	/* Any program has to fault its heap in once, so that is a cause only where it is much of
	 * the run. Each such fault is worth no more than the kernel's time for it. */
	const double least_share_once = 0.25;
	const double once = (double)rise_between(touch->repeated_faults, headline->minor_faults);
	add_time(findings, profile, CAUSE_FIRST_TOUCH,
	         fmin((faults_ns - (double)touch->huge_ns) * (1 - repeated),
	              once * slowest_fault_ns),
	         least_share_once);
}

static double cost_of(const GArray *findings, enum cause cause)
{
	EACH_VALUE (const struct finding, finding, findings)
		if (finding->cause == cause)
			return finding->cost;
	return 0;
}

/* Returns the time in calls that are not cheap. Timed samples give its share, and whatever ticks
 * find beyond those samples is in rare calls, which are long. */
static double slow_calls_ns(const struct profile *profile)
{
	const struct allocator_time *time = &profile->allocator;
	const double share =
	        fmin((double)profile->observation.slow_ns / fmax(time->weighted_ns, 1), 1);
	return time->best.value - fmin(time->best.value, time->sampled.high) * (1 - share);
}

/* A lock that is often fought over slows the calls that do not sleep on it too. With a core for
 * each thread the sleeps are short, and most of the cost is the kernel's work for them. */
static bool is_mostly_contention(const struct profile *profile, double slow_ns)
{
	const double all_ns = profile->allocator.best.value;
	const double blocked_ns = (double)profile->observation.blocked_ns;
	const double waking_ns =
	        CLAMP((double)profile->headline.system_ns -
	                      (double)profile->headline.minor_faults * slowest_fault_ns,
	              0, slow_ns);
	return blocked_ns >= all_ns / 50 && blocked_ns + waking_ns >= all_ns / 4;
}

void find_time_causes(GArray *findings, const struct profile *profile)
{
	const double long_stall_ns = 5e6, many_calls = 1e5;
	const struct log_thread *threads = &profile->observation;
	const double slow_ns = slow_calls_ns(profile), blocked_ns = (double)threads->blocked_ns;
	/* Sleeps are found by ticks, and a few of those are chance. */
	const bool is_contended = profile->threads > profile->processes->len &&
	                          blocked_ns >= LEAST_SLEEPS * profile_tick_ns(profile);
	find_faults(findings, profile, is_contended ? fmax(slow_ns - 2 * blocked_ns, 0) : slow_ns);
	const double all_ns = profile->allocator.best.value;
	const bool is_queue = is_contended && is_mostly_contention(profile, slow_ns);
	if ((double)profile->allocations >= many_calls && !is_queue)
		add_time(findings, profile, CAUSE_SMALL_CALLS, all_ns - fmax(slow_ns, blocked_ns),
		         least_time_share);
	if (is_contended)
		add_time(findings, profile, CAUSE_CONTENTION, is_queue ? all_ns : blocked_ns,
		         least_time_share / 2);
	/* One long pause matters at a smaller share than a steady cost does. */
	const struct stall *slowest = profile->stalls->len ? (void *)profile->stalls->data : NULL;
	/* Mapping and unmapping large blocks is slow, and belongs to the refaults that follow. */
	if (slowest && (double)slowest->line.duration_ns >= long_stall_ns &&
	    !(slowest->line.bytes >= HUGE_FROM_BYTES &&
	      cost_of(findings, CAUSE_REFAULTS) > (double)threads->stalled_ns))
		add_time(findings, profile, CAUSE_STALLS, (double)threads->stalled_ns - blocked_ns,
		         least_time_share / 2);
	/* Each of the causes above explains slow calls better. */
	if (!findings->len)
		add_time(findings, profile, CAUSE_SLOW_CALLS,
		         slow_ns - kernel_ns_in_calls(&profile->headline, slow_ns),
		         least_time_share);
}
