#include "profile/balance.h"

#ifndef CHECK_BALANCE
#define CHECK_BALANCE 0
#endif

#define ASSERT_WITHIN(part, whole) g_assert_cmpfloat(part, <=, (whole) * (1 + 1e-6) + 1)

static void assert_ordered(struct estimate estimate)
{
	ASSERT_WITHIN(estimate.low, estimate.value);
	ASSERT_WITHIN(estimate.value, estimate.high);
}

void assert_balance(const struct profile *profile)
{
	if (!CHECK_BALANCE)
		return;
	const struct headline *headline = &profile->headline;
	double of_nodes = 0, of_sites = 0, touch_of_sites = 0;
	EACH (const struct node, node, profile->nodes) {
		of_nodes += node->allocator.best.value;
		assert_ordered(node->allocator.best);
		assert_ordered(node->subtree.allocator);
		const struct subtree *above =
		        node->parent ? &node->parent->subtree : &node->subtree;
		ASSERT_WITHIN(node->subtree.allocator.value, above->allocator.value);
		ASSERT_WITHIN(node->subtree.first_touch.value, above->first_touch.value);
	}
	EACH (const struct site, site, profile->sites) {
		of_sites += site->measures[SITE_TIME].sum;
		touch_of_sites +=
		        site->kind == SITE_HEAP ? site->measures[SITE_FIRST_TOUCH].sum : 0;
	}
	ASSERT_WITHIN(of_nodes, profile->allocator.best.value);
	ASSERT_WITHIN(profile->allocator.best.value, of_nodes);
	if (profile->allocator.best.known)
		ASSERT_WITHIN(of_sites, profile->allocator.best.value);
	if (headline->first_touch.known)
		ASSERT_WITHIN(touch_of_sites, headline->first_touch.value);
	if (headline->working_ns > 0)
		ASSERT_WITHIN(headline->time.value, headline->working_ns);
	assert_ordered(headline->time);
	ASSERT_WITHIN((double)profile->largest->memory.rss_bytes,
	              (double)profile->total_peak_bytes);
}
