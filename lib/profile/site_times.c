#include "profile/site_times.h"

struct node_sums {
	double timed_ns, observed_ns;
};

void site_times_estimate(struct profile *profile)
{
	g_autoptr(GHashTable) by_node = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	EACH (struct node, node, profile->nodes)
		g_hash_table_insert(by_node, node, g_new0(struct node_sums, 1));
	EACH (const struct site, site, profile->sites) {
		struct node_sums *sums = g_hash_table_lookup(by_node, site->node);
		sums->timed_ns += MAX(site->measures[SITE_TIMED].sum, 0);
		sums->observed_ns += site->measures[SITE_OBSERVED].sum;
	}
	EACH (struct site, site, profile->sites) {
		const struct node_sums *sums = g_hash_table_lookup(by_node, site->node);
		const struct allocator_time *time = &site->node->allocator;
		const bool by_hits = time->method == METHOD_OBSERVER && sums->observed_ns > 0;
		const double whole_ns = by_hits ? sums->observed_ns : sums->timed_ns;
		struct weighted part = site->measures[by_hits ? SITE_OBSERVED : SITE_TIMED];
		part.sum = MAX(part.sum, 0);
		site->measures[SITE_TIME] = weighted_scaled(
		        part, time->best.known && whole_ns > 0 ? time->best.value / whole_ns : 1);
	}
}
