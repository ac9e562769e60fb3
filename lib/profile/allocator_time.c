#include "profile/allocator_time.h"

#include <math.h>

/* The counting of a call overlaps the call, so hits cannot tell the two apart. The time without
 * wallprof differs from theirs by about this share of what counting costs. */
static const double overlap_doubt = 0.5;

/* A program that keeps in step with the tick is found running too often or too seldom. */
static bool ticks_are_fair(const struct log_thread *threads, double tick_ns)
{
	const double cpu_ns = (double)threads->cpu_ns.value;
	const double chance_ns = 3 * sqrt((double)threads->looks) * tick_ns;
	return threads->looks &&
	       fabs((double)threads->watched_ns - cpu_ns) <= fmax(chance_ns, cpu_ns / 10);
}

struct methods methods_of(const struct profile *profile)
{
	const struct log_thread *threads = &profile->observation;
	struct methods methods = {.profile = profile,
	                          .timed = profile->unlisted.mode,
	                          .times_every_call = true,
	                          .tick_ns = profile_tick_ns(profile)};
	methods.ticks_are_fair = ticks_are_fair(threads, methods.tick_ns);
	bool any_calls = false;
	EACH (const struct node, node, profile->nodes)
		any_calls |= node->costs[ROLE_OWN]->sums.allocations > 0;
	EACH (const struct log_process, process, profile->processes) {
		/* No calls mean no time, unless they could not be seen or their lines are lost. */
		const bool saw_all = !process->bypassed && !g_str_equal(process->reason, "cut-off");
		methods.timed |= process_mode(process) >= MODE_FULL && (any_calls || saw_all);
		methods.times_every_call &= process_mode(process) == MODE_FULL;
	}
	return methods;
}

/* The hits' share of all ticks is applied to the kernel's exact CPU time. Ticks that are missing
 * from that time may all have been between calls, as when a core is slow to wake. */
static struct uncertain observed_time(const struct methods *methods,
                                      const struct log_observed *hits)
{
	const struct log_thread *threads = &methods->profile->observation;
	const double watched_ns = fmax((double)threads->watched_ns, 1);
	const double share = fmin(hits->allocator_ns / watched_ns, 1);
	const double variance = hits->squares_ns2 * fmax(1 - share, 0.1);
	const double missing = fabs(1 - watched_ns / fmax((double)threads->cpu_ns.value, 1));
	const struct uncertain time = {.value = hits->allocator_ns - (double)hits->probe_ns,
	                               .variance = variance,
	                               .skew = variance * methods->tick_ns * (1 - 2 * share),
	                               .systematic = (double)hits->count_ns * overlap_doubt +
	                                             (double)hits->probe_ns +
	                                             hits->allocator_ns * missing / Z_95,
	                               .samples = hits->hits};
	struct uncertain scaled = {0};
	uncertain_add(&scaled, time, (double)threads->cpu_ns.value / watched_ns);
	return scaled;
}

struct allocator_sums allocator_sums_of(const struct methods *methods, const struct costs *costs)
{
	struct allocator_sums sums = {0};
	struct log_observed all = costs->observed[OP_UNKNOWN];
	for (enum op op = 0; op < OP_LEAF; op++) {
		sums.observed_by_op[op] = observed_time(methods, &costs->observed[op]);
		log_add(LOG_OBSERVED, &all, &costs->observed[op]);
	}
	sums.observed = observed_time(methods, &all);
	EACH_VALUE (const struct stratum, stratum, costs->strata) {
		if (stratum->op == OP_LEAF)
			continue;
		const struct uncertain time = stratum_time(costs->strata, stratum);
		uncertain_add(&sums.sampled_by_op[stratum->op], time, 1);
		uncertain_add(&sums.sampled, time, 1);
		sums.weighted_ns += (double)stratum->sums.weight * stratum->sums.corrected_ns;
		sums.has_gaps |= stratum->sums.weight > 1;
	}
	return sums;
}

void allocator_sums_add(struct allocator_sums *sum, const struct allocator_sums *term)
{
	uncertain_add(&sum->sampled, term->sampled, 1);
	uncertain_add(&sum->observed, term->observed, 1);
	for (size_t op = 0; op < OP_LEAF; op++) {
		uncertain_add(&sum->sampled_by_op[op], term->sampled_by_op[op], 1);
		uncertain_add(&sum->observed_by_op[op], term->observed_by_op[op], 1);
	}
	sum->weighted_ns += term->weighted_ns;
	sum->has_gaps |= term->has_gaps;
}

static double squared_error(struct uncertain time)
{
	return time.variance + time.systematic * time.systematic;
}

/* Ticks miss no kind of call, and timing can. So they also win where the two disagree. Few hits
 * understate their own error, which is at least that of the hits that timing would expect. */
static bool ticks_are_better(const struct methods *methods, const struct allocator_sums *sums)
{
	const double expected_ns = fmax(sums->sampled.value - sums->observed.value, 0);
	const double unwatched_ns = (double)methods->profile->observation.unwatched_ns;
	const double of_ticks =
	        fmax(squared_error(sums->observed) + expected_ns * methods->tick_ns +
	                     unwatched_ns * unwatched_ns,
	             methods->tick_ns * methods->tick_ns);
	const double of_timing = squared_error(sums->sampled);
	const double gap = fabs(sums->observed.value - sums->sampled.value);
	return methods->ticks_are_fair && sums->has_gaps &&
	       (of_ticks < of_timing || gap > Z_95 * sqrt(of_ticks + of_timing));
}

struct uncertain allocator_best(const struct methods *methods, const struct allocator_sums *sums)
{
	return ticks_are_better(methods, sums) ? sums->observed : sums->sampled;
}

/* With no hit, the rule of three gives the upper end. */
static struct estimate estimate_of_hits(const struct methods *methods, struct uncertain time)
{
	if (time.samples)
		return estimate_of(time);
	return (struct estimate){.high = 3 * methods->tick_ns, .known = true, .few = true};
}

struct allocator_time allocator_time_of(const struct methods *methods,
                                        const struct allocator_sums *sums)
{
	if (!methods->timed)
		return (struct allocator_time){.method = METHOD_NONE};
	const struct uncertain best = allocator_best(methods, sums);
	struct allocator_time time = {.sampled = estimate_of(sums->sampled),
	                              .variance = best.variance,
	                              .systematic = best.systematic,
	                              .weighted_ns = sums->weighted_ns};
	if (methods->profile->observation.looks)
		time.observed = estimate_of_hits(methods, sums->observed);
	const bool is_full = methods->times_every_call && !sums->has_gaps &&
	                     (methods->profile->processes->len || sums->sampled.samples);
	time.method = is_full ? METHOD_FULL : METHOD_SAMPLED;
	if (ticks_are_better(methods, sums))
		time.method = METHOD_OBSERVER;
	time.best = time.method == METHOD_OBSERVER ? time.observed : time.sampled;

	uint64_t hits_with_op = 0;
	for (size_t op = 0; op < OP_LEAF; op++)
		hits_with_op += sums->observed_by_op[op].samples;
	const bool by_hits =
	        time.method == METHOD_OBSERVER && hits_with_op == sums->observed.samples;
	for (size_t op = 0; op < OP_LEAF; op++)
		time.by_op[op] = by_hits && sums->sampled_by_op[op].samples
		                         ? estimate_of_hits(methods, sums->observed_by_op[op])
		                         : estimate_of(sums->sampled_by_op[op]);
	return time;
}

void allocator_time_move(struct allocator_time *time, double ns)
{
	double sum = 0;
	for (size_t op = 0; op < OP_LEAF; op++)
		sum += time->by_op[op].value;
	for (size_t op = 0; op < OP_LEAF && sum > 0; op++)
		time->by_op[op] =
		        estimate_moved(time->by_op[op], time->by_op[op].value * (ns / sum));
	time->best = estimate_moved(time->best, ns);
}
