#include "profile/headline.h"

#include "profile/lives.h"

#include <math.h>

/* A fault in wallprof's scratch mapping costs what the program's do, to about this share. */
static const double price_doubt = 0.12;

/* The rule of three allows for the blocks that no sample may have hit. */
static double unseen_pages(const struct profile *profile)
{
	const double smallest_page = 4096;
	return fmin(3 * (double)profile->heap.period_bytes, (double)profile->bytes) / smallest_page;
}

static double page_price_ns(const struct log_touch *touch)
{
	const double usual_ns = 2000;
	const double small_ns = touch->time.sum - (double)touch->huge_ns;
	return touch->pages.sum >= 1 && small_ns > 0 ? small_ns / touch->pages.sum : usual_ns;
}

struct estimate first_touch_estimate(const struct profile *profile, struct weighted time)
{
	const struct log_touch *touch = &profile->touch;
	struct estimate estimate = estimate_widened(estimate_of_weighted(time), price_doubt);
	const double unseen_ns = unseen_pages(profile) * page_price_ns(touch);
	estimate.high =
	        fmax(estimate.high, estimate.value + unseen_ns) + (double)touch->unchecked_ns;
	estimate.known = touch->processes > 0;
	return estimate;
}

static struct estimate pages_estimate(const struct profile *profile)
{
	const struct log_touch *touch = &profile->touch;
	struct estimate pages = estimate_of_weighted(touch->pages);
	pages.high = fmax(pages.high, pages.value + unseen_pages(profile));
	if (profile->headline.has_faults)
		pages.high =
		        fmax(fmin(pages.high, (double)profile->headline.minor_faults), pages.value);
	pages.high += (double)touch->unchecked_ns / page_price_ns(touch);
	pages.known = touch->processes > 0;
	return pages;
}

static void estimate_nodes(struct profile *profile)
{
	struct sums {
		struct weighted own, subtree;
	};
	g_autoptr(GHashTable) by_node = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	EACH (struct node, node, profile->nodes)
		g_hash_table_insert(by_node, node, g_new0(struct sums, 1));
	EACH (const struct site, site, profile->sites) {
		struct sums *sums = g_hash_table_lookup(by_node, site->node);
		weighted_add(&sums->own, site->measures[SITE_FIRST_TOUCH]);
	}
	for (guint i = profile->nodes->len; i--;) {
		struct node *node = profile->nodes->pdata[i];
		struct sums *sums = g_hash_table_lookup(by_node, node);
		struct sums *above = g_hash_table_lookup(by_node, node->parent);
		weighted_add(&sums->subtree, sums->own);
		if (above)
			weighted_add(&above->subtree, sums->subtree);
		node->first_touch = first_touch_estimate(profile, sums->own);
		node->subtree.first_touch = first_touch_estimate(profile, sums->subtree);
		if (!node->allocations)
			node->first_touch.high = node->first_touch.value;
		if (!node->subtree.allocations)
			node->subtree.first_touch.high = node->subtree.first_touch.value;
	}
}

static void add_up_faults(const struct profile *profile, struct headline *headline)
{
	headline->has_faults = profile->processes->len && !profile->unlisted.count;
	EACH (const struct log_process, process, profile->processes) {
		headline->has_faults &= process->minor_faults.present;
		ADD(headline->minor_faults, (uint64_t)MAX(process->minor_faults.value, 0));
		ADD(headline->major_faults, process->major_faults);
		ADD(headline->system_ns, process->system_ns);
	}
}

static struct estimate asleep_estimate(const struct profile *profile)
{
	const double ns = (double)profile->observation.blocked_ns,
	             tick_ns = profile_tick_ns(profile);
	struct estimate asleep = estimate_of_weighted((struct weighted){ns, ns * tick_ns});
	asleep.high = fmax(asleep.high, 3 * tick_ns);
	asleep.known = profile->allocator.observed.known;
	return asleep;
}

void headline_estimate(struct profile *profile)
{
	struct headline *headline = &profile->headline;
	add_up_faults(profile, headline);
	estimate_nodes(profile);
	headline->elapsed_ns = lives_elapsed_ns(profile);
	headline->touched_pages = pages_estimate(profile);
	headline->first_touch = first_touch_estimate(profile, profile->touch.time);
	headline->time = estimate_sum(profile->allocator.best, headline->first_touch);
	headline->asleep = asleep_estimate(profile);
	if (!profile->cpu_ns)
		return;
	headline->working_ns = (double)profile->cpu_ns + (double)profile->observation.blocked_ns;
	headline->share = estimate_share(headline->time, headline->working_ns);
}
