#include "profile/estimate.h"

#include "profile/allocator_time.h"
#include "profile/balance.h"
#include "profile/headline.h"
#include "profile/lives.h"
#include "profile/memory.h"
#include "profile/share_out.h"
#include "profile/site_shares.h"
#include "profile/warnings.h"

#include <math.h>

/* The hooks' calibrated cost is good to about this share of itself. */
static const double probe_doubt = 0.2;

/* A node's working figures. */
struct tally {
	struct uncertain leaf; /* This is its sampled time on its own threads. */
	struct uncertain exclusive, borrowed;
	struct allocator_sums allocator, subtree;
	double leaf_factor; /* Its sampled children are scaled by this, to fit into its own time. */
	double allocator_factor; /* Its allocator time was scaled by this, to fit into the whole. */
	double clock_ns;         /* This is its exactly timed inclusive time on its own threads. */
	uint64_t subtree_probe_ns;
};

struct estimation {
	struct profile *profile;
	struct methods methods;
	GHashTable *tallies;
};

static struct tally *tally_of(const struct estimation *e, const struct node *node)
{
	return g_hash_table_lookup(e->tallies, node);
}

static struct uncertain less_probe(struct uncertain time, uint64_t probe_ns)
{
	/* A doubt below a thousandth of the figure leaves it exact. */
	const double doubt = (double)probe_ns * probe_doubt;
	time.value -= (double)probe_ns;
	time.systematic += doubt > time.value / 1000 ? doubt : 0;
	return time;
}

#define EACH_COSTS(costs, role, node)                                                              \
	for (enum role role = 0; role < ROLES; role++)                                             \
		for (const struct costs *costs = (node)->costs[role]; costs; costs = NULL)

static void add_counts(struct estimation *e, struct node *node)
{
	struct tally *tally = tally_of(e, node);
	struct log_profile sums = {0};
	EACH_COSTS (costs, role, node) {
		const struct allocator_sums allocator = allocator_sums_of(&e->methods, costs);
		allocator_sums_add(&tally->allocator, &allocator);
		log_add(LOG_PROFILE, &sums, &costs->sums);
	}
	node->calls = sums.calls;
	node->allocations = sums.allocations;
	node->frees = sums.frees;
	node->bytes = sums.bytes;
	node->rss_delta_bytes = sums.rss_delta_bytes;
	node->allocator = allocator_time_of(&e->methods, &tally->allocator);
	e->profile->probe_ns += (double)sums.probe_ns;
}

/* Leaves run within the exact time of their parent. */
static double leaf_factor_of(const struct node *node)
{
	const struct log_profile *own = &node->costs[ROLE_OWN]->sums;
	double leaves_ns = 0;
	EACH (const struct node, child, node->children)
		leaves_ns += strata_time(child->costs[ROLE_OWN]->strata, OP_LEAF).value;
	const double room_ns = (double)rise_between(own->probe_ns, own->exclusive_ns);
	return own->exclusive_ns && leaves_ns > room_ns ? room_ns / leaves_ns : 1;
}

/* The best figure for the whole is not the sum of each node's best, so the nodes are made to fit.
 */
static void share_allocator_time(struct estimation *e)
{
	struct profile *profile = e->profile;
	g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct part));
	for (guint i = profile->nodes->len; i--;) {
		struct node *node = profile->nodes->pdata[i];
		struct tally *tally = tally_of(e, node);
		struct estimate *best = &node->allocator.best;
		allocator_sums_add(&tally->subtree, &tally->allocator);
		if (node->parent)
			allocator_sums_add(&tally_of(e, node->parent)->subtree, &tally->subtree);
		tally->allocator_factor = best->value;
		const double room_above = best->high - best->value;
		g_array_append_vals(
		        parts,
		        &(struct part){&best->value, best->value - best->low,
		                       node->allocations || node->frees ? room_above : 0},
		        1);
	}
	profile->allocator = allocator_time_of(&e->methods, &tally_of(e, profile->root)->subtree);
	headline_fit_calls(profile);
	share_out(parts, profile->allocator.best.value);
	double sum = 0;
	EACH (struct node, node, profile->nodes) {
		struct tally *tally = tally_of(e, node);
		const double value = node->allocator.best.value;
		tally->allocator_factor =
		        tally->allocator_factor > 0 ? value / tally->allocator_factor : 1;
		allocator_time_move(&node->allocator, value);
		sum += value;
	}
	allocator_time_move(&profile->allocator, sum);
}

/* A node's own time is what its clock read, less its leaves, the allocator and the probes. */
static void add_times(struct estimation *e, struct node *node, const struct costs *costs,
                      enum role role)
{
	const struct allocator_sums allocator = allocator_sums_of(&e->methods, costs);
	struct tally *tally = tally_of(e, node);
	struct uncertain leaf = strata_time(costs->strata, OP_LEAF);
	if (node->parent && role == ROLE_OWN)
		leaf.value *= tally_of(e, node->parent)->leaf_factor;

	struct uncertain *own = role == ROLE_BORROWED ? &tally->borrowed : &tally->exclusive;
	own->value += (double)costs->sums.exclusive_ns;
	uncertain_add(own, leaf, 1);
	uncertain_add(own, allocator_best(&e->methods, &allocator), -tally->allocator_factor);
	*own = less_probe(*own, costs->sums.probe_ns);
	if (node->parent) {
		struct tally *parent = tally_of(e, node->parent);
		uncertain_add(role == ROLE_OWN ? &parent->exclusive : &parent->borrowed, leaf, -1);
	}
	if (role == ROLE_BORROWED)
		return;
	uncertain_add(&tally->leaf, leaf, 1);
	tally->clock_ns += (double)costs->sums.inclusive_ns;
	ADD(tally->subtree_probe_ns, costs->sums.subtree_probe_ns);
}

/* Children are finished before their parents. */
static void finish_node(struct estimation *e, struct node *node)
{
	struct tally *tally = tally_of(e, node);
	/* A thread that follows a stage keeps its own time at the root. */
	if (tally->borrowed.value < 0)
		uncertain_add(&tally_of(e, e->profile->root)->exclusive, tally->borrowed, 1);
	node->other_threads_ns = fmax(tally->borrowed.value, 0);

	struct uncertain inclusive = tally->leaf;
	inclusive.value += tally->clock_ns;
	node->inclusive = estimate_of(less_probe(inclusive, tally->subtree_probe_ns));
	node->exclusive = estimate_of(tally->exclusive);
	node->exclusive.few = tally->exclusive.variance > 0 && node->inclusive.few;
	ADD(e->profile->frees, node->frees);

	struct subtree *subtree = &node->subtree;
	const struct allocator_time below = allocator_time_of(&e->methods, &tally->subtree);
	subtree->allocator =
	        estimate_moved(below.best, subtree->allocator.value + node->allocator.best.value);
	subtree->method = below.method;
	ADD(subtree->allocations, node->allocations);
	ADD(subtree->bytes, node->bytes);
	if (!node->is_work)
		subtree->off_work_ns = node->inclusive.value;
	if (!node->parent)
		return;
	node->parent->subtree.allocator.value += subtree->allocator.value;
	node->parent->subtree.off_work_ns += subtree->off_work_ns;
	ADD(node->parent->subtree.allocations, subtree->allocations);
	ADD(node->parent->subtree.bytes, subtree->bytes);
}

static bool has_ancestor(const struct node *node, const struct name *name)
{
	for (node = node->parent; node; node = node->parent)
		if (node->name == name)
			return true;
	return false;
}

struct name_sums {
	struct uncertain inclusive, exclusive;
	uint64_t probe_ns;
};

static void add_to_name(struct name_sums *sums, const struct node *node, const struct tally *tally)
{
	struct name *name = node->name;
	if (!has_ancestor(node, name)) {
		/* The flat time is better where there is one, since it sees through recursion. */
		uncertain_add(&sums->inclusive, tally->leaf, 1);
		sums->inclusive.value += name->flat.inclusive_ns ? 0 : tally->clock_ns;
		ADD(sums->probe_ns, tally->subtree_probe_ns);
	}
	uncertain_add(&sums->exclusive, tally->exclusive, 1);
	ADD(name->calls, node->calls);
	ADD(name->allocations, node->allocations);
	ADD(name->bytes, node->bytes);
	name->inclusive = estimate_of(less_probe(sums->inclusive, sums->probe_ns));
	name->exclusive = estimate_of(sums->exclusive);
}

static void estimate_names(struct estimation *e)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	EACH (struct node, node, e->profile->nodes) {
		if (node->name && !g_hash_table_contains(by_name, node->name)) {
			const struct name_sums first = {
			        .inclusive.value = (double)node->name->flat.inclusive_ns};
			g_hash_table_insert(by_name, node->name, g_memdup2(&first, sizeof first));
			node->name->kind = node->kind;
		}
		if (node->name)
			add_to_name(g_hash_table_lookup(by_name, node->name), node,
			            tally_of(e, node));
	}
	g_autoptr(GPtrArray) counters = sorted_values(e->profile->counters, NULL);
	EACH (const struct counter, counter, counters) {
		if (counter->kind != KIND_CACHE_HIT)
			continue;
		struct name *name = profile_name(e->profile, counter->name);
		name->cache_hits = counter->amounts.total;
		if (!name->inclusive.known)
			name->inclusive = name->exclusive = estimate_exact(0);
	}
}

void profile_estimate(struct profile *profile)
{
	profile->wall_ns = profile->thread_ns = profile->unlisted.total_ns;
	EACH (const struct log_process, process, profile->processes) {
		ADD(profile->wall_ns, process->wall_ns);
		ADD(profile->cpu_ns, process->cpu_ns);
		ADD(profile->thread_ns, process->thread_ns);
		ADD(profile->threads, process->threads);
		profile->rss_ceiling_bytes +=
		        process->rss_bytes ? (double)process->rss_bytes : INFINITY;
	}
	g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct estimation e = {
	        .profile = profile, .methods = methods_of(profile), .tallies = tallies};
	EACH (struct node, node, profile->nodes) {
		g_hash_table_insert(tallies, node, g_new0(struct tally, 1));
		node->is_work =
		        kind_is_work(node->kind) && (!node->parent || node->parent->is_work);
		add_counts(&e, node);
		tally_of(&e, node)->leaf_factor = leaf_factor_of(node);
	}
	share_allocator_time(&e);
	EACH (struct node, node, profile->nodes)
		EACH_COSTS (costs, role, node)
			add_times(&e, node, costs, role);
	for (guint i = profile->nodes->len; i--;)
		finish_node(&e, profile->nodes->pdata[i]);
	estimate_names(&e);

	profile->allocations = profile->root->subtree.allocations;
	profile->bytes = profile->root->subtree.bytes;
	profile->off_work_ns = profile->root->subtree.off_work_ns;
	profile->share = estimate_share(profile->allocator.best, (double)profile->thread_ns);
	profile->heap_peak = lives_heap_peak(profile);
	sites_share_out(profile);
	memory_estimate(profile);
	headline_estimate(profile);
	profile_add_warnings(profile);
	assert_balance(profile);
}

const struct quantile quantiles[] = {{"p50_ns", 0.5}, {"p90_ns", 0.9}, {"p99_ns", 0.99}};

double histogram_quantile(const struct name *name, double fraction)
{
	double total = 0, below = 0;
	EACH_VALUE (const uint64_t, count, name->histogram)
		total += (double)*count;
	for (uint32_t bucket = 0; total > 0 && bucket < name->histogram->len; bucket++) {
		const double to_middle = 1 + 0.5 / (OCTAVE_BUCKETS + bucket % OCTAVE_BUCKETS);
		below += (double)g_array_index(name->histogram, uint64_t, bucket);
		if (below >= fraction * total)
			return fmin((double)histogram_floor(bucket) * to_middle,
			            (double)name->flat.max_ns);
	}
	return 0;
}
