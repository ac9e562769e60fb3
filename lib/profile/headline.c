#include "profile/headline.h"

#include "profile/lives.h"

#include <math.h>

/* A fault in wallprof's scratch mapping costs what the program's do, to about this share. */
static const double price_doubt = 0.12, most_huge_factor = 8;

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
	/* The price of a huge page varies many times over, and only the system time bounds it. */
	const double huge_share = (double)touch->huge_ns / fmax(touch->time.sum, 1);
	const double most_factor = fmin(
	        (double)profile->headline.system_ns / fmax(touch->time.sum, 1), most_huge_factor);
	estimate.high = fmax(estimate.high, estimate.value * (1 + huge_share * (most_factor - 1)));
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
		if (site->kind == SITE_HEAP)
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

/* Timed calls also show a sleep that the ticks took for a pause. */
void headline_fit_calls(struct profile *profile)
{
	struct headline *headline = &profile->headline;
	struct estimate *calls = &profile->allocator.best;
	const double cpu_ns = (double)profile->cpu_ns, tick_ns = profile_tick_ns(profile);
	double asleep_ns = (double)profile->observation.blocked_ns;
	if (cpu_ns > 0 && calls->low > cpu_ns + asleep_ns)
		asleep_ns = calls->value - cpu_ns;
	headline->asleep = estimate_of_weighted((struct weighted){asleep_ns, asleep_ns * tick_ns});
	headline->asleep.high = fmax(headline->asleep.high, 3 * tick_ns);
	headline->asleep.known = profile->allocator.observed.known;
	headline->working_ns = cpu_ns > 0 ? cpu_ns + asleep_ns : 0;
	if (cpu_ns > 0)
		*calls = estimate_within(*calls, headline->working_ns);
}

/* First touch has to fit into the time that the calls leave, and its sites into it. */
static void fit_first_touch(struct profile *profile)
{
	struct log_touch *touch = &profile->touch;
	const double room_ns =
	        profile->headline.working_ns > 0
	                ? profile->headline.working_ns - profile->allocator.best.value
	                : INFINITY;
	double of_sites = 0;
	EACH (const struct site, site, profile->sites)
		of_sites +=
		        site->kind == SITE_HEAP ? fmax(site->measures[SITE_FIRST_TOUCH].sum, 0) : 0;
	if (touch->time.sum > room_ns)
		touch->time = weighted_scaled(touch->time, fmax(room_ns, 0) / touch->time.sum);
	EACH (struct site, site, profile->sites) {
		struct weighted *time = &site->measures[SITE_FIRST_TOUCH];
		time->sum = fmax(time->sum, 0);
		if (site->kind == SITE_HEAP && touch->processes && of_sites > touch->time.sum)
			*time = weighted_scaled(*time, fmax(touch->time.sum, 0) / of_sites);
	}
}

static void estimate_mapped(const struct profile *profile, struct headline *headline)
{
	headline->mapped_pages = estimate_of_weighted(profile->touch.mapped_pages);
	headline->mapped_touch =
	        estimate_widened(estimate_of_weighted(profile->touch.mapped_time), price_doubt);
	headline->mapped_pages.known = headline->mapped_touch.known = profile->heap.has_resident;
}

void headline_estimate(struct profile *profile)
{
	struct headline *headline = &profile->headline;
	add_up_faults(profile, headline);
	fit_first_touch(profile);
	estimate_nodes(profile);
	estimate_mapped(profile, headline);
	headline->elapsed_ns = lives_elapsed_ns(profile);
	headline->touched_pages = pages_estimate(profile);
	headline->first_touch = first_touch_estimate(profile, profile->touch.time);
	headline->time = estimate_sum(profile->allocator.best, headline->first_touch);
	headline->share = estimate_share(headline->time, headline->working_ns);
}
