#include "profile/allocator_time.h"

#include <math.h>

/* The observer's figure needs this many hits, in threads of whose time it saw this much. */
enum { ENOUGH_HITS = 50 };
static const double enough_coverage = 0.9;
/* Reading another core's flag skews the observer by about this share of its figure. */
static const double observer_doubt = 0.025;
/* Either method shifts the timing of threads that contend for a lock, and so their waits. */
static const double contention_doubt = 0.03;
/* Up to this share of the sleep that samples show may be of the timing's own making. */
static const double excess_sleep_share = 0.5;

double waiting_share(const struct log_thread *observation)
{
	const double waited = (double)observation->waited_ns;
	return waited / fmax((double)observation->ran_ns + waited, 1);
}

enum trust trust_in(const struct log_thread *thread)
{
	if (thread->trusted.present)
		return thread->trusted.value ? TRUSTED : UNTRUSTED;
	const bool is_covered =
	        thread->looks &&
	        (double)thread->watched_ns >= enough_coverage * (double)thread->thread_ns;
	return is_covered && waiting_share(thread) < CROWDED_SHARE ? TRUSTED : UNTRUSTED;
}

struct methods methods_of(const struct profile *profile)
{
	struct methods methods = {
	        .profile = profile, .timed = profile->unlisted.mode, .times_every_call = true};
	bool any_calls = false;
	EACH (const struct node, node, profile->nodes)
		any_calls |= node->costs[ROLE_OWN]->sums.allocations > 0;
	EACH (const struct log_process, process, profile->processes) {
		/* No calls mean no time, unless they could not be seen or their lines are lost. */
		const bool saw_all = !process->bypassed && !g_str_equal(process->reason, "cut-off");
		methods.timed |= process_mode(process) >= MODE_FULL && (any_calls || saw_all);
		methods.times_every_call &= process_mode(process) == MODE_FULL;
		methods.contended |= process->contended || process->contended_ns;
		methods.contended_ns += (double)process->contended_ns;
	}
	return methods;
}

/* Each look is a trial. The moments before the observer arrived are taken to be like the rest. */
static struct uncertain observed_time(const struct log_thread *threads,
                                      const struct log_observed *hits)
{
	const double seen_ns = fmax((double)threads->watched_ns, 1);
	const double share = fmin(hits->allocator_ns / seen_ns, 1);
	const double scale = CLAMP((double)threads->thread_ns / seen_ns, 1, 1 / enough_coverage);
	const double doubt = observer_doubt + (scale - 1) / 2 + waiting_share(threads) / 3;
	struct uncertain time = {.value = hits->allocator_ns * scale,
	                         .variance = hits->squares_ns2 * fmax(1 - share, 0.1),
	                         .samples = hits->hits};
	time.skew = hits->hits ? time.variance * (time.value / (double)hits->hits * (1 - 2 * share))
	                       : 0;
	time.systematic = time.value * doubt;
	return time;
}

struct allocator_sums allocator_sums_of(const struct methods *methods, const struct costs *costs)
{
	const struct log_thread *threads = methods->profile->thread_sums;
	struct allocator_sums sums = {
	        .trusted = observed_time(&threads[TRUSTED], &costs->observed[TRUSTED]),
	        .observed = observed_time(&threads[UNTRUSTED], &costs->observed[UNTRUSTED])};
	uncertain_add(&sums.observed, sums.trusted, 1);
	EACH_VALUE (const struct stratum, stratum, costs->strata) {
		if (stratum->op == OP_LEAF)
			continue;
		const struct uncertain time = stratum_time(costs->strata, stratum);
		uncertain_add(&sums.by_op[stratum->op], time, 1);
		uncertain_add(&sums.sampled, time, 1);
		sums.weighted_ns += (double)stratum->sums.weight * stratum->sums.corrected_ns;
		if (stratum->trust == UNTRUSTED)
			uncertain_add(&sums.untrusted, time, 1);
		if (stratum->sums.weight <= 1)
			continue;
		sums.has_gaps = true;
		sums.untimed_calls +=
		        (double)rise_between(stratum->sums.samples, stratum->sums.events);
	}
	if (methods->contended) {
		sums.sampled.systematic +=
		        sums.has_gaps ? fabs(sums.sampled.value) * contention_doubt : 0;
		sums.observed.systematic += fabs(sums.observed.value) * contention_doubt;
		sums.trusted.systematic += fabs(sums.trusted.value) * contention_doubt;
	}
	return sums;
}

void allocator_sums_add(struct allocator_sums *sum, const struct allocator_sums *term)
{
	uncertain_add(&sum->sampled, term->sampled, 1);
	uncertain_add(&sum->observed, term->observed, 1);
	uncertain_add(&sum->trusted, term->trusted, 1);
	uncertain_add(&sum->untrusted, term->untrusted, 1);
	for (size_t op = 0; op < OP_LEAF; op++)
		uncertain_add(&sum->by_op[op], term->by_op[op], 1);
	sum->untimed_calls += term->untimed_calls;
	sum->weighted_ns += term->weighted_ns;
	sum->has_gaps |= term->has_gaps;
}

static bool observer_is_better(const struct allocator_sums *sums)
{
	return sums->trusted.samples >= ENOUGH_HITS;
}

struct uncertain allocator_best(const struct allocator_sums *sums)
{
	if (!observer_is_better(sums))
		return sums->sampled;
	struct uncertain time = sums->trusted;
	uncertain_add(&time, sums->untrusted, 1);
	return time;
}

/* A thread that is preempted with the allocator's lock makes the others wait a whole time slice.
 * Samples may miss something so rare, so the interval makes room for it: three times the
 * allocator's share of all preemption, or three unseen waits at the mean weight if that is less. */
static struct estimate sampled_time(const struct methods *methods,
                                    const struct allocator_sums *sums)
{
	struct estimate time = estimate_of(sums->sampled);
	const double expected =
	        time.value * methods->contended_ns / fmax((double)methods->profile->cpu_ns, 1);
	const double missable = 3. * (double)TIME_SLICE_NS * sums->untimed_calls /
	                        fmax((double)sums->sampled.samples, 1);
	time = estimate_widened_above(time, fmin(3 * expected, missable));

	/* A timed call arrives late at a lock, and so sleeps more than the calls that it stands
	 * for. The log does not say in which row a thread slept, so each row allows for all of it.
	 */
	const double slept_ns = (double)methods->profile->observation.blocked_ns;
	if (sums->has_gaps && time.value > 0)
		time.low *= 1 - excess_sleep_share * fmin(slept_ns / time.value, 1);
	return time;
}

/* An observer that takes the core of a contending thread finds the others at a free lock, and so
 * reads low. The gap to sampled timing tells by about how much. */
static struct estimate observer_time(const struct methods *methods,
                                     const struct allocator_sums *sums)
{
	const struct estimate time = estimate_of(allocator_best(sums));
	const double unseen_waits = sums->sampled.value - time.value;
	if (methods->contended && unseen_waits > 0)
		return estimate_widened_above(time, unseen_waits);
	return time;
}

struct allocator_time allocator_time_of(const struct methods *methods,
                                        const struct allocator_sums *sums)
{
	const struct log_thread *observation = &methods->profile->observation;
	if (!methods->timed)
		return (struct allocator_time){.method = METHOD_NONE};
	struct allocator_time time = {.sampled = sampled_time(methods, sums),
	                              .variance = allocator_best(sums).variance,
	                              .systematic = allocator_best(sums).systematic,
	                              .sampled_systematic = sums->sampled.systematic,
	                              .weighted_ns = sums->weighted_ns};
	for (size_t op = 0; op < OP_LEAF; op++)
		time.by_op[op] = estimate_of(sums->by_op[op]);
	if (observation->looks)
		time.observed = estimate_of(sums->observed);
	/* With no hit, the rule of three gives the upper end. */
	if (observation->looks && !sums->observed.samples)
		time.observed = (struct estimate){.high = 3. * (double)observation->watched_ns /
		                                          (double)observation->looks,
		                                  .known = true,
		                                  .few = true};

	const bool is_full = methods->times_every_call && !sums->has_gaps &&
	                     (methods->profile->processes->len || sums->sampled.samples);
	time.method = is_full ? METHOD_FULL : METHOD_SAMPLED;
	if (observer_is_better(sums))
		time.method = METHOD_OBSERVER;
	time.best = time.method == METHOD_OBSERVER ? observer_time(methods, sums) : time.sampled;
	return time;
}
