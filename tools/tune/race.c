#include "tune/race.h"

#include <math.h>

/* A variant leaves on a one-sided test at 95%, which needs two rounds. */
static const double dropping_alpha = 2 * ALPHA_95;
enum { FEWEST_ROUNDS = 2 };

static void variant_free(void *data)
{
	struct variant *variant = data;
	g_free(variant->name);
	g_strfreev(variant->variables);
	g_free(variant->problem);
	g_hash_table_unref(variant->stages);
	for (enum cost which = 0; which < COSTS; which++)
		g_array_unref(variant->log_ratios[which]);
	g_free(variant);
}

GPtrArray *variants_new(void)
{
	return g_ptr_array_new_with_free_func(variant_free);
}

struct variant *variants_add(GPtrArray *variants, const char *name, char **variables)
{
	struct variant *variant = g_new0(struct variant, 1);
	variant->name = g_strdup(name);
	variant->variables = variables;
	variant->stages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (enum cost which = 0; which < COSTS; which++)
		variant->log_ratios[which] = g_array_new(false, false, sizeof(double));
	g_ptr_array_add(variants, variant);
	return variant;
}

/* Returns the cost of `variant` over that of `other`, which has run at least as many rounds. Null
 * stands for the baseline. */
static struct estimate ratio_to(const struct variant *variant, const struct variant *other,
                                enum cost which, double alpha)
{
	const GArray *own = variant->log_ratios[which];
	struct spread logs = {0};
	for (guint i = 0; i < own->len; i++)
		spread_add(
		        &logs,
		        g_array_index(own, double, i) -
		                (other ? g_array_index(other->log_ratios[which], double, i) : 0));
	const struct estimate mean = spread_mean(&logs, alpha);
	return (struct estimate){.value = exp(mean.value),
	                         .low = exp(mean.low),
	                         .high = exp(mean.high),
	                         .known = !variant->problem && own->len > 0};
}

struct estimate variant_ratio(const struct variant *variant, enum cost which)
{
	return ratio_to(variant, NULL, which, ALPHA_95);
}

double race_least_gain(const struct race *race)
{
	const double least_share = 0.03, least_bytes = 1 << 20;
	const struct variant *baseline = race->variants->pdata[0];
	const struct spread *rss = &baseline->cost[COST_MEMORY];
	if (race->aim == COST_MEMORY && rss->sum > 0)
		return CLAMP(least_bytes * rss->runs / rss->sum, least_share, 1);
	return least_share;
}

static struct estimate search_ratio(const struct variant *variant, enum cost which)
{
	return ratio_to(variant, NULL, which, dropping_alpha);
}

static bool could_win(const struct race *race, const struct variant *variant)
{
	const struct estimate ratio = search_ratio(variant, race->aim);
	return ratio.known && !variant->is_control && 1 - ratio.low >= race_least_gain(race);
}

static void run_round(const struct race *race, const struct race_driver *driver,
                      const GPtrArray *runners)
{
	struct run {
		struct variant *variant;
		double cost[COSTS];
	};
	const guint count = runners->len + 1;
	g_autofree struct run *runs = g_new0(struct run, count);
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	for (guint i = 0; i < count; i++) {
		runs[i].variant = i == 0 ? race->variants->pdata[0] : runners->pdata[i - 1];
		g_ptr_array_add(waiting, &runs[i]);
	}
	while (waiting->len) {
		const gint32 next = g_rand_int_range(driver->random, 0, (gint32)waiting->len);
		struct run *run = g_ptr_array_remove_index(waiting, (guint)next);
		driver->measure(run->variant, run->cost, driver->context);
	}
	for (const struct run *run = runs; run < runs + count; run++) {
		for (enum cost which = 0; which < COSTS && !run->variant->problem; which++) {
			const double log_ratio = log(run->cost[which] / runs[0].cost[which]);
			spread_add(&run->variant->cost[which], run->cost[which]);
			g_array_append_val(run->variant->log_ratios[which], log_ratio);
		}
	}
}

static bool is_ahead(const struct race *race, const struct variant *variant)
{
	return 1 - search_ratio(variant, race->aim).value >= race_least_gain(race);
}

/* Among near equals the smallest change and the lowest price should win. */
static double handicap(const struct race *race, const struct variant *variant)
{
	const double per_change = 1.03, per_doubled_price = 1.1;
	const double price =
	        search_ratio(variant, race->aim == COST_TIME ? COST_MEMORY : COST_TIME).value;
	return pow(per_change, variant->changes) * pow(per_doubled_price, log2(fmax(price, 1)));
}

static int by_merit(const void *a, const void *b, void *context)
{
	const struct race *race = context;
	const struct variant *first = *(struct variant *const *)a;
	const struct variant *second = *(struct variant *const *)b;
	if (is_ahead(race, first) != is_ahead(race, second))
		return is_ahead(race, first) ? -1 : 1;
	return COMPARE(search_ratio(first, race->aim).value * handicap(race, first),
	               search_ratio(second, race->aim).value * handicap(race, second));
}

/* Keeps the variants that could still win, the best first. */
static void rank(struct race *race, GPtrArray *runners)
{
	for (guint i = runners->len; i--;)
		if (!could_win(race, runners->pdata[i]))
			g_ptr_array_remove_index(runners, i);
	g_ptr_array_sort_with_data(runners, by_merit, race);
}

static bool is_clear_loser(const struct race *race, const struct variant *variant,
                           const struct variant *leader)
{
	const double far_behind = 2, long_run_ns = 1e9;
	const struct estimate ratio = ratio_to(variant, leader, race->aim, dropping_alpha);
	/* A passing delay can double a short run, but seldom a long one, which is dear to repeat.
	 */
	if (ratio.value >= far_behind &&
	    variant->cost[COST_TIME].sum >= long_run_ns * variant->cost[COST_TIME].runs)
		return true;
	return ratio.low * handicap(race, variant) > handicap(race, leader);
}

static void drop_losers(struct race *race, GPtrArray *runners, guint round)
{
	rank(race, runners);
	/* Those that the first half of the rounds could not tell apart are nearly equal. */
	if (round >= MAX(race->rounds / 2, FEWEST_ROUNDS))
		g_ptr_array_set_size(runners, (gint)(runners->len + 1) / 2);
	for (guint i = runners->len; i-- > 1;)
		if (is_clear_loser(race, runners->pdata[i], runners->pdata[0]))
			g_ptr_array_remove_index(runners, i);
}

/* Returns those that have no problem and stayed in the longest, without the baseline. */
static GPtrArray *last_runners(const struct race *race)
{
	GPtrArray *runners = g_ptr_array_new();
	guint most_rounds = 0;
	EACH (struct variant, variant, race->variants) {
		const guint rounds = variant->log_ratios[race->aim]->len;
		if (variant == race->variants->pdata[0] || variant->problem || rounds < most_rounds)
			continue;
		if (rounds > most_rounds)
			g_ptr_array_set_size(runners, 0);
		most_rounds = rounds;
		g_ptr_array_add(runners, variant);
	}
	return runners;
}

static void search(struct race *race, const struct race_driver *driver)
{
	g_autoptr(GPtrArray) runners = last_runners(race);
	for (guint round = 1; round <= race->rounds && runners->len; round++) {
		driver->announce(race, runners, round, driver->context);
		run_round(race, driver, runners);
		if (race->keeps_losers) {
			g_ptr_array_unref(runners);
			runners = last_runners(race);
			continue;
		}
		drop_losers(race, runners, round);
		if (round >= FEWEST_ROUNDS && runners->len == 1 &&
		    is_ahead(race, runners->pdata[0]))
			return;
	}
}

static struct variant *best_variant(struct race *race)
{
	g_autoptr(GPtrArray) runners = last_runners(race);
	rank(race, runners);
	return runners->len ? runners->pdata[0] : NULL;
}

static void forget_figures(struct variant *variant)
{
	variant->allocator_ns = (struct spread){0};
	g_hash_table_remove_all(variant->stages);
	for (enum cost which = 0; which < COSTS; which++) {
		variant->cost[which] = (struct spread){0};
		g_array_set_size(variant->log_ratios[which], 0);
	}
}

static void confirm(const struct race *race, const struct race_driver *driver)
{
	g_autoptr(GPtrArray) runners = g_ptr_array_new();
	g_ptr_array_add(runners, race->finalist);
	forget_figures(race->variants->pdata[0]);
	forget_figures(race->finalist);
	for (guint round = 1; round <= race->rounds && !race->finalist->problem; round++) {
		driver->announce(race, runners, round, driver->context);
		run_round(race, driver, runners);
	}
}

void race_run(struct race *race, const struct race_driver *driver)
{
	search(race, driver);
	/* If the finalist fails only now, the next takes its place. One that merely proves no
	 * better ends the race, since each further try would be another chance for luck. */
	do {
		race->finalist = best_variant(race);
		if (!race->finalist || !is_ahead(race, race->finalist))
			return;
		confirm(race, driver);
	} while (race->finalist->problem);
	race->has_winner =
	        is_ahead(race, race->finalist) && variant_ratio(race->finalist, race->aim).high < 1;
}
