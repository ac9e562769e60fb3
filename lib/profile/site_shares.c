#include "profile/site_shares.h"

#include "profile/lives.h"
#include "profile/share_out.h"

#include <math.h>

static double sum_of(const GPtrArray *sites, enum site_measure measure)
{
	double sum = 0;
	EACH (const struct site, site, sites)
		sum += fmax(site->measures[measure].sum, 0);
	return sum;
}

static void add_scaled(const GPtrArray *sites, enum site_measure from, double factor)
{
	EACH (struct site, site, sites)
		if (site->measures[from].sum > 0)
			weighted_add(&site->measures[SITE_TIME],
			             weighted_scaled(site->measures[from], factor));
}

/* Older logs give the time of frees to the calls that free. Returns the time of the node's frees
 * that none of its sites has. */
static double share_time(const struct node *node, const GPtrArray *sites, bool has_freeing)
{
	const struct allocator_time *time = &node->allocator;
	g_autoptr(GPtrArray) requests = g_ptr_array_new(), frees = g_ptr_array_new();
	EACH (struct site, site, sites)
		g_ptr_array_add(has_freeing && site->frees ? frees : requests, site);
	const bool by_hits = time->method == METHOD_OBSERVER;
	const double free_ns = has_freeing ? time->by_op[OP_FREE].value : 0;
	const enum site_measure of_requests =
	        by_hits && sum_of(requests, SITE_OBSERVED) > 0 ? SITE_OBSERVED : SITE_TIMED;
	const double found_ns = sum_of(requests, of_requests);
	if (found_ns > 0)
		add_scaled(requests, of_requests,
		           time->best.known ? (time->best.value - free_ns) / found_ns : 1);

	const enum site_measure of_frees =
	        by_hits || sum_of(frees, SITE_TIMED) <= 0 ? SITE_OBSERVED : SITE_TIMED;
	const double own_ns = sum_of(frees, of_frees);
	if (own_ns > 0)
		add_scaled(frees, of_frees, fmin(free_ns / own_ns, 1));
	return fmax(free_ns - own_ns, 0);
}

static void share_count(const GPtrArray *sites, enum site_measure measure, uint64_t whole)
{
	g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct part));
	EACH (struct site, site, sites) {
		struct weighted *count = &site->measures[measure];
		const double room = 3 * sqrt(fmax(count->variance, 0));
		g_array_append_vals(parts, &(struct part){&count->sum, room, room}, 1);
	}
	share_out(parts, (double)whole);
}

/* Processes that were not alive together cannot have held their peaks at once. */
static void share_peaks(struct profile *profile)
{
	const double heap = profile->heap.peak.sum > 0
	                            ? fmin(profile->heap_peak.sum / profile->heap.peak.sum, 1)
	                            : 1;
	const double resident = lives_resident_share(profile);
	EACH (struct site, site, profile->sites) {
		struct weighted *measures = site->measures;
		measures[SITE_PEAK] = weighted_scaled(measures[SITE_PEAK],
		                                      site->kind == SITE_HEAP ? heap : resident);
		measures[SITE_RESIDENT] = weighted_scaled(measures[SITE_RESIDENT], resident);
	}
}

void sites_share_out(struct profile *profile)
{
	/* The frees of blocks that were never sampled, as in a window, are no site's. */
	const double most_freeing_factor = 4;
	g_autoptr(GHashTable) by_node =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) of_heap = g_ptr_array_new(), none = g_ptr_array_new();
	EACH (struct site, site, profile->sites) {
		if (site->kind != SITE_HEAP)
			continue;
		if (!g_hash_table_contains(by_node, site->node))
			g_hash_table_insert(by_node, site->node, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(by_node, site->node), site);
		g_ptr_array_add(of_heap, site);
	}
	const double freeing_ns = sum_of(of_heap, SITE_FREEING);
	double free_ns = 0;
	EACH (const struct node, node, profile->nodes) {
		const GPtrArray *sites = g_hash_table_lookup(by_node, node);
		free_ns += share_time(node, sites ? sites : none,
		                      freeing_ns > 0 || profile->heap.has_resident);
		if (sites && node->allocations)
			share_count(sites, SITE_ALLOCATIONS, node->allocations);
		if (sites && node->bytes)
			share_count(sites, SITE_BYTES, node->bytes);
	}
	if (freeing_ns > 0)
		add_scaled(of_heap, SITE_FREEING, fmin(free_ns / freeing_ns, most_freeing_factor));
	share_peaks(profile);
}
