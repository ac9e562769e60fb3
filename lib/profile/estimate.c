/* Shares each thread's time out among nodes, leaves, the allocator and the profiler. */
#include "profile/estimate.h"

#include <math.h>
#include <string.h>

/* The observer's figure is preferred once it rests on this many hits, and covers the threads,
 * and they seldom waited for a CPU. */
enum { ENOUGH_HITS = 50 };
static const double enough_coverage = 0.9;
/* Reading another core's flag skews the observer by about this share of its figure. */
static const double observer_doubt = 0.025;
/* Where threads wait for the allocator's lock, either method shifts their timing, and so the waits.
 */
static const double contention_doubt = 0.03;
/* The hooks' calibrated cost is good to about this share of itself. */
static const double probe_doubt = 0.2;

struct allocator_sums {
	struct uncertain sampled, observed, by_op[OP_LEAF];
	double untimed_calls;
	bool has_gaps;
};

/* A node's working figures. */
struct tally {
	struct uncertain leaf[ROLES];
	struct uncertain exclusive, borrowed;
	struct allocator_sums allocator, subtree;
	bool settled;       /* a headerless stage, whose subtree is known as a whole */
	double unplaced_ns; /* its sampled time, which lies in exact buckets unknown */
};

struct estimation {
	struct profile *profile;
	GHashTable *tallies;
	bool timed, watched;
	double contended_ns;
};

static struct tally *tally_of(const struct estimation *e, const struct node *node)
{
	return g_hash_table_lookup(e->tallies, node);
}

static void sums_add(struct allocator_sums *sum, const struct allocator_sums *term, double factor)
{
	uncertain_add(&sum->sampled, &term->sampled, factor);
	uncertain_add(&sum->observed, &term->observed, factor);
	for (size_t op = 0; op < OP_LEAF; op++)
		uncertain_add(&sum->by_op[op], &term->by_op[op], factor);
	sum->untimed_calls += factor * term->untimed_calls;
	sum->has_gaps |= term->has_gaps;
}

double waiting_share(const struct watching *watching)
{
	return (double)watching->waited_ns /
	       fmax((double)watching->ran_ns + (double)watching->waited_ns, 1);
}

static struct allocator_sums sums_of(const struct estimation *e, const struct costs *costs)
{
	const struct profile *profile = e->profile;
	struct allocator_sums sums = {0};
	for (enum op op = 0; op < OP_LEAF; op++) {
		sums.by_op[op] = strata_time(costs->strata, op);
		uncertain_add(&sums.sampled, &sums.by_op[op], 1);
	}
	EACH_VALUE (const struct stratum, stratum, costs->strata) {
		if (stratum->op == OP_LEAF || stratum->weight <= 1)
			continue;
		sums.has_gaps = true;
		sums.untimed_calls += fmax((double)stratum->events - (double)stratum->samples, 0);
	}

	/* Each look is a trial. The moments before the observer arrived are taken to be like the
	 * rest. */
	const struct watching *watching = &profile->watching;
	const double watched_ns = fmax((double)watching->watched_ns, 1),
	             share = fmin(costs->observed_ns / watched_ns, 1);
	const double scale = CLAMP((double)profile->thread_ns / watched_ns, 1, 1 / enough_coverage);
	const double value = costs->observed_ns * scale,
	             variance = costs->observed_squares * fmax(1 - share, 0.1);
	const double doubt = observer_doubt + (scale - 1) / 2 + waiting_share(watching) / 3;
	const double lump = costs->hits ? value / (double)costs->hits * (1 - 2 * share) : 0;
	sums.observed =
	        (struct uncertain){value, variance, variance * lump, value * doubt, costs->hits};
	if (e->contended_ns > 0) {
		sums.sampled.systematic +=
		        sums.has_gaps ? fabs(sums.sampled.value) * contention_doubt : 0;
		sums.observed.systematic += fabs(value) * contention_doubt;
	}
	return sums;
}

static bool observer_is_better(const struct estimation *e, const struct allocator_sums *sums)
{
	return e->watched && sums->observed.samples >= ENOUGH_HITS;
}

static const struct uncertain *best_of(const struct estimation *e,
                                       const struct allocator_sums *sums)
{
	return observer_is_better(e, sums) ? &sums->observed : &sums->sampled;
}

/* A thread that is preempted with the allocator's lock makes the others wait a whole time slice.
 * That is too rare for samples to be sure of meeting, so the interval makes room for it: three
 * times the allocator's share of all preemption, or three unseen waits at the mean weight if that
 * is less. */
static struct estimate sampled_time(const struct estimation *e, const struct allocator_sums *sums)
{
	struct estimate time = estimate_of(&sums->sampled);
	const double expected = time.value * e->contended_ns / fmax((double)e->profile->cpu_ns, 1);
	const double missable =
	        3. * TIME_SLICE_NS * sums->untimed_calls / fmax((double)sums->sampled.samples, 1);
	time.high = time.value + hypot(time.high - time.value, fmin(3 * expected, missable));
	return time;
}

static struct allocator_time time_of(const struct estimation *e, const struct allocator_sums *sums)
{
	struct allocator_time time = {0};
	const struct watching *watching = &e->profile->watching;
	if (!e->timed)
		return time;
	time.sampled = sampled_time(e, sums);
	for (size_t op = 0; op < OP_LEAF; op++)
		time.by_op[op] = estimate_of(&sums->by_op[op]);
	if (watching->looks) {
		time.observed = estimate_of(&sums->observed);
		if (!sums->observed.samples) /* the rule of three */
			time.observed = (struct estimate){
			        0, 0, 3. * (double)watching->watched_ns / (double)watching->looks,
			        true, true};
	}
	const struct process *first =
	        e->profile->processes->len ? e->profile->processes->pdata[0] : NULL;
	const bool full =
	        !sums->has_gaps && (first ? first->mode == MODE_FULL : sums->sampled.samples > 0);
	time.method = observer_is_better(e, sums) ? METHOD_OBSERVER
	              : full                      ? METHOD_FULL
	                                          : METHOD_SAMPLED;
	time.best = time.method == METHOD_OBSERVER ? time.observed : time.sampled;
	time.sampled_systematic = sums->sampled.systematic;
	time.variance = best_of(e, sums)->variance;
	time.systematic = best_of(e, sums)->systematic;
	return time;
}

static void take_probe(struct uncertain *time, uint64_t probe_ns)
{
	/* A doubt below a thousandth of the figure leaves it exact. */
	const double doubt = (double)probe_ns * probe_doubt;
	time->value -= (double)probe_ns;
	time->systematic += doubt > time->value / 1000 ? doubt : 0;
}

static void count_node(struct estimation *e, struct node *node)
{
	struct tally *tally = g_new0(struct tally, 1);
	g_hash_table_insert(e->tallies, node, tally);
	for (enum role role = 0; role < ROLES; role++) {
		const struct costs *costs = &node->costs[role];
		const struct allocator_sums allocator = sums_of(e, costs);
		struct uncertain *time =
		        role == ROLE_BORROWED ? &tally->borrowed : &tally->exclusive;
		node->calls = add_saturating(node->calls, costs->calls);
		node->allocations = add_saturating(node->allocations, costs->allocations);
		node->frees = add_saturating(node->frees, costs->frees);
		node->bytes = add_saturating(node->bytes, costs->bytes);
		e->profile->probe_ns += (double)costs->probe_ns;
		sums_add(&tally->allocator, &allocator, 1);

		tally->leaf[role] = strata_time(costs->strata, OP_LEAF);
		time->value += (double)costs->exclusive_ns;
		uncertain_add(time, &tally->leaf[role], 1);
		if (!node->flat)
			uncertain_add(time, best_of(e, &allocator), -1);
		take_probe(time, costs->probe_ns);
		if (node->parent && !node->flat) {
			struct tally *parent = tally_of(e, node->parent);
			uncertain_add(role == ROLE_OWN ? &parent->exclusive : &parent->borrowed,
			              &tally->leaf[role], -1);
		}
	}
	node->kind = node->kinds >> KIND_STAGE & 1 ? KIND_STAGE
	             : node->kinds >> KIND_LEAF & 1
	                     ? KIND_LEAF
	                     : (enum kind)(node->kinds ? __builtin_ctz(node->kinds) : 0);
	node->is_work = kind_is_work(node->kind) && (!node->parent || node->parent->is_work);
}

/* A headerless log says which sampled bucket an allocation was in, but not which exact bucket a
 * sampled one was in. Unless there is only one, each of them may hold all of that time or none. */
static void settle_flat_stage(struct estimation *e, struct node *stage)
{
	struct tally *own = tally_of(e, stage);
	const struct allocator_sums whole = own->allocator;
	double corrected = 0;
	EACH_VALUE (const struct stratum, stratum, stage->costs[ROLE_OWN].strata)
		corrected += stratum->op == OP_LEAF ? 0 : stratum->corrected_ns;

	struct uncertain inside = {0};
	double left = 1;
	bool has_exact = false;
	EACH (struct node, child, stage->children) {
		struct tally *tally = tally_of(e, child);
		const double share =
		        corrected > 0 ? CLAMP(child->overlap_ns / corrected, 0, left) : 0;
		sums_add(&tally->allocator, &whole, share);
		uncertain_add(&tally->exclusive, &whole.sampled, -share);
		uncertain_add(&inside, &tally->leaf[ROLE_OWN], 1);
		left -= share;
		has_exact |= child->costs[ROLE_OWN].exclusive_ns > 0;
	}
	own->allocator = (struct allocator_sums){0};
	sums_add(&own->allocator, &whole, left);
	/* Exactly timed allocator calls were added to the stage's own time when they were read. */
	uncertain_add(whole.has_gaps ? &inside : &own->exclusive, &whole.sampled,
	              whole.has_gaps ? left : -left);
	if (!has_exact)
		uncertain_add(&own->exclusive, &inside, -1);
	own->subtree = whole;
	own->settled = true;
	own->unplaced_ns = has_exact ? estimate_of(&inside).high : 0;
}

static struct uncertain inclusive_of(const struct node *node, const struct tally *tally,
                                     bool with_clock)
{
	struct uncertain time = {0};
	for (enum role role = 0; role < ROLE_BORROWED; role++) {
		time.value += with_clock ? (double)node->costs[role].inclusive_ns : 0;
		uncertain_add(&time, &tally->leaf[role], 1);
	}
	return time;
}

static uint64_t subtree_probe_of(const struct node *node)
{
	return add_saturating(node->costs[ROLE_OWN].subtree_probe_ns,
	                      node->costs[ROLE_GRAFTED].subtree_probe_ns);
}

/* Children come first. */
static void finish_node(struct estimation *e, struct node *node)
{
	struct tally *tally = tally_of(e, node);
	/* A thread that follows a stage keeps its own time at the root. */
	if (tally->borrowed.value < 0)
		uncertain_add(&tally_of(e, e->profile->root)->exclusive, &tally->borrowed, 1);
	node->other_threads_ns = fmax(tally->borrowed.value, 0);

	struct uncertain inclusive = inclusive_of(node, tally, true);
	take_probe(&inclusive, subtree_probe_of(node));
	node->inclusive = estimate_of(&inclusive);
	node->exclusive = estimate_of(&tally->exclusive);
	node->exclusive.few = tally->exclusive.variance > 0 && node->inclusive.few;
	if (node->flat && node->costs[ROLE_OWN].exclusive_ns) {
		const double unplaced =
		        tally_of(e, node->depth > 1 ? node->parent : node)->unplaced_ns;
		node->exclusive.low = fmax(node->exclusive.low - unplaced, 0);
	}
	node->allocator = time_of(e, &tally->allocator);

	if (!tally->settled)
		sums_add(&tally->subtree, &tally->allocator, 1);
	node->subtree.allocations = add_saturating(node->subtree.allocations, node->allocations);
	node->subtree.bytes = add_saturating(node->subtree.bytes, node->bytes);
	const struct allocator_time below = time_of(e, &tally->subtree);
	node->subtree.allocator = below.best;
	node->subtree.method = below.method;
	if (!node->is_work)
		node->subtree.off_work_ns = node->inclusive.value;
	e->profile->frees = add_saturating(e->profile->frees, node->frees);
	if (!node->parent)
		return;
	if (!tally_of(e, node->parent)->settled)
		sums_add(&tally_of(e, node->parent)->subtree, &tally->subtree, 1);
	node->parent->subtree.off_work_ns += node->subtree.off_work_ns;
	node->parent->subtree.allocations =
	        add_saturating(node->parent->subtree.allocations, node->subtree.allocations);
	node->parent->subtree.bytes =
	        add_saturating(node->parent->subtree.bytes, node->subtree.bytes);
}

static bool has_ancestor(const struct node *node, const struct name *name)
{
	while ((node = node->parent) && node->name != name)
		;
	return node;
}

struct name_sums {
	struct uncertain inclusive, exclusive;
	uint64_t probe_ns;
	double slack_ns;
};

static void estimate_names(struct estimation *e)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	EACH (struct node, node, e->profile->nodes) {
		struct name *name = node->name;
		if (!name)
			continue;
		struct name_sums *sum = g_hash_table_lookup(sums, name);
		if (!sum) {
			g_hash_table_insert(sums, name, sum = g_new0(struct name_sums, 1));
			sum->inclusive.value = (double)name->flat_ns;
			name->kind = node->kind;
		}
		const struct tally *tally = tally_of(e, node);
		if (!has_ancestor(node, name)) {
			const struct uncertain inclusive =
			        inclusive_of(node, tally, !name->flat_ns || node->flat);
			uncertain_add(&sum->inclusive, &inclusive, 1);
			sum->probe_ns = add_saturating(sum->probe_ns, subtree_probe_of(node));
		}
		uncertain_add(&sum->exclusive, &tally->exclusive, 1);
		sum->slack_ns += estimate_of(&tally->exclusive).low - node->exclusive.low;
		name->calls = add_saturating(name->calls, node->calls);
		name->allocations = add_saturating(name->allocations, node->allocations);
		name->bytes = add_saturating(name->bytes, node->bytes);

		struct uncertain inclusive = sum->inclusive;
		take_probe(&inclusive, sum->probe_ns);
		name->inclusive = estimate_of(&inclusive);
		name->exclusive = estimate_of(&sum->exclusive);
		name->exclusive.low = fmax(name->exclusive.low - sum->slack_ns, 0);
	}
	g_autoptr(GPtrArray) counters = sorted_values(e->profile->counters, NULL);
	EACH (const struct counter, counter, counters) {
		struct name *name = counter->kind == KIND_CACHE_HIT
		                            ? profile_name(e->profile, counter->name)
		                            : NULL;
		if (name)
			name->cache_hits = counter->amounts.total;
		if (name && !name->inclusive.known)
			name->inclusive = name->exclusive = estimate_exact(0);
	}
}

static void sum_processes(struct estimation *e)
{
	struct profile *profile = e->profile;
	profile->wall_ns = profile->thread_ns = profile->headerless_ns;
	e->timed = profile->headerless_timed;
	bool any_calls = false;
	EACH (const struct node, node, profile->nodes)
		any_calls |= node->costs[ROLE_OWN].allocations > 0;
	EACH (const struct process, process, profile->processes) {
		profile->wall_ns = add_saturating(profile->wall_ns, process->wall_ns);
		profile->cpu_ns = add_saturating(profile->cpu_ns, process->cpu_ns);
		profile->thread_ns = add_saturating(profile->thread_ns, process->thread_ns);
		profile->threads = add_saturating(profile->threads, process->threads);
		e->contended_ns += (double)process->contended_ns;
		e->timed |= process->mode >= MODE_FULL &&
		            (any_calls ||
		             (!process->bypassed && strcmp(process->reason, "cut-off") != 0));
	}
	e->watched = (double)profile->watching.watched_ns >=
	                     enough_coverage * (double)profile->thread_ns &&
	             waiting_share(&profile->watching) < CROWDED_SHARE;
}

void profile_estimate(struct profile *profile)
{
	g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct estimation e = {.profile = profile, .tallies = tallies};
	sum_processes(&e);
	EACH (struct node, node, profile->nodes)
		count_node(&e, node);
	EACH (struct node, stage, profile->root->children)
		if (stage->flat)
			settle_flat_stage(&e, stage);
	for (guint i = profile->nodes->len; i--;)
		finish_node(&e, profile->nodes->pdata[i]);
	estimate_names(&e);

	profile->allocations = profile->root->subtree.allocations;
	profile->off_work_ns = profile->root->subtree.off_work_ns;
	profile->bytes = profile->root->subtree.bytes;
	profile->allocator = time_of(&e, &tally_of(&e, profile->root)->subtree);
	if (profile->thread_ns) {
		const struct estimate share =
		        estimate_scaled(profile->allocator.best, 1 / (double)profile->thread_ns);
		profile->share = (struct estimate){fmin(share.value, 1), fmin(share.low, 1),
		                                   fmin(share.high, 1), share.known, share.few};
	}
	profile_add_warnings(profile);
}
