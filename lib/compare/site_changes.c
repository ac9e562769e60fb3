#include "compare/site_changes.h"

#include "log/text.h"
#include "sites/groups.h"
#include "sites/python_sites.h"
#include "sites/site_estimate.h"

#include <math.h>

static const struct site_metric {
	enum metric metric;
	enum site_measure measure;
} site_metrics[] = {
        {METRIC_ALLOCATIONS, SITE_ALLOCATIONS}, {METRIC_BYTES, SITE_BYTES},
        {METRIC_FIRST_TOUCH, SITE_FIRST_TOUCH}, {METRIC_HEADLINE, SITE_COST},
        {METRIC_LIVE_HEAP, SITE_LIVE},
};

static bool is_skipped(GHashTable *wrappers, const struct named_frame *frame)
{
	return frame && !is_python_frame(frame) &&
	       (frame->in_runtime || g_hash_table_contains(wrappers, frame->symbol.function));
}

/* A wrapper shows by its callers, and one side may have too few. So what either side looks through,
 * both do. */
static void share_wrappers(GPtrArray *const stacks[SIDES])
{
	g_autoptr(GHashTable) wrappers = g_hash_table_new(g_str_hash, g_str_equal);
	for (enum side side = BASE; side < SIDES; side++)
		EACH (const struct stack, stack, stacks[side])
			for (guint i = 0; i < stack->site; i++)
				g_hash_table_add(wrappers,
				                 (char *)stack_frame(stack, i)->symbol.function);
	for (enum side side = BASE; side < SIDES; side++) {
		EACH (struct stack, stack, stacks[side]) {
			guint site = stack->site;
			while (is_skipped(wrappers, stack_frame(stack, site)))
				site++;
			if (stack_frame(stack, site))
				stack->site = site;
		}
	}
}

/* One function's sums on both sides. */
struct site_pair {
	const char *label;
	GHashTable *lines; /* Each line of a Python function has its change in bytes here. */
	bool present[SIDES];
	struct weighted measures[SIDES][SITE_MEASURES];
};

static void pair_free(void *pair)
{
	g_hash_table_unref(((struct site_pair *)pair)->lines);
	g_free(pair);
}

/* Returns how many runs a side's sum of `measure` is worth. */
static double runs_behind(const struct comparison *comparison, enum side side,
                          enum site_measure measure)
{
	const struct run_set *set = &comparison->sides[side];
	if (set->windows != set->count)
		return set->all_runs;
	if (measure == SITE_LIVE)
		return set->series;
	return comparison->window_ns > 0 ? set->windows_ns / comparison->window_ns : set->all_runs;
}

/* Returns the sum over all the runs of a side. */
static struct estimate side_estimate(const struct comparison *comparison,
                                     const struct site_pair *pair, enum side side,
                                     enum site_measure measure)
{
	const struct run_set *sets = comparison->sides;
	if (measure == SITE_FIRST_TOUCH || measure == SITE_COST)
		return site_estimate(sets[side].profile, pair->measures[side], measure);
	/* A side with few samples reads too low a variance, so both get the larger. */
	double deviation = 0;
	for (enum side each = BASE; each < SIDES; each++)
		deviation = fmax(deviation, sqrt(fmax(pair->measures[each][measure].variance, 0)) /
		                                    runs_behind(comparison, each, measure));
	return estimate_around(pair->measures[side][measure].sum,
	                       Z_95 * deviation * runs_behind(comparison, side, measure));
}

static double cost_change_ns(const struct comparison *comparison, const struct site_pair *pair)
{
	const struct run_set *sets = comparison->sides;
	if (sets[BASE].unmeasured[METRIC_ALLOCATOR_TIME] ||
	    sets[NEW].unmeasured[METRIC_ALLOCATOR_TIME])
		return 0;
	const bool has_touch = !sets[BASE].unmeasured[METRIC_FIRST_TOUCH] &&
	                       !sets[NEW].unmeasured[METRIC_FIRST_TOUCH];
	const enum site_measure cost = has_touch ? SITE_COST : SITE_TIME;
	return fabs(pair->measures[NEW][cost].sum / runs_behind(comparison, NEW, cost) -
	            pair->measures[BASE][cost].sum / runs_behind(comparison, BASE, cost));
}

/* An edit moves lines, so a Python function is compared whole. It goes by the line that changed
 * most. */
static const char *name_of(const struct site_pair *pair)
{
	const char *name = pair->label;
	double most = -1;
	g_autoptr(GList) lines =
	        g_list_sort(g_hash_table_get_keys(pair->lines), (GCompareFunc)strcmp);
	for (const GList *line = lines; line; line = line->next) {
		const double change = fabs(*(double *)g_hash_table_lookup(pair->lines, line->data));
		name = change > most ? line->data : name;
		most = fmax(most, change);
	}
	return name;
}

static void add_pair(struct comparison *comparison, const struct site_pair *pair)
{
	for (size_t i = 0; i < COUNT_OF(site_metrics); i++) {
		const enum site_measure measure = site_metrics[i].measure;
		if (pair->measures[BASE][measure].sum == 0 && pair->measures[NEW][measure].sum == 0)
			continue;
		/* A site's sum does not tell a level from what ended workers left. */
		if (measure == SITE_LIVE && (comparison->sides[BASE].has_ended_workers ||
		                             comparison->sides[NEW].has_ended_workers))
			continue;
		struct change *change = comparison_change(comparison, ROW_SITE,
		                                          site_metrics[i].metric, name_of(pair));
		change->site_cost_ns = cost_change_ns(comparison, pair);
		for (enum side side = BASE; side < SIDES; side++) {
			figure_add(&change->sides[side],
			           side_estimate(comparison, pair, side, measure),
			           runs_behind(comparison, side, measure), 1);
			change->sides[side].present = pair->present[side];
		}
	}
}

static void add_to_line(struct site_pair *pair, const struct stack *stack, double bytes)
{
	g_autofree char *line = label_by_site(stack);
	if (!g_hash_table_contains(pair->lines, line))
		g_hash_table_insert(pair->lines, g_strdup(line), g_new0(double, 1));
	*(double *)g_hash_table_lookup(pair->lines, line) += bytes;
}

static void add_to_pairs(const struct comparison *comparison, GHashTable *pairs, enum side side,
                         const struct stack *stack)
{
	const struct named_frame *frame = stack_frame(stack, stack->site);
	g_autofree char *label =
	        is_python_frame(frame)
	                ? g_strjoin(" ", frame->symbol.function, base_name(frame->symbol.file),
	                            site_kind_names[stack->source->kind], NULL)
	                : label_across_builds(stack);
	struct site_pair *pair = g_hash_table_lookup(pairs, label);
	if (!pair) {
		pair = g_new0(struct site_pair, 1);
		pair->label = label;
		pair->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_hash_table_insert(pairs, g_steal_pointer(&label), pair);
	}
	if (is_python_frame(frame))
		add_to_line(pair, stack,
		            (side == NEW ? 1 : -1) * stack->measures[SITE_BYTES].sum /
		                    runs_behind(comparison, side, SITE_BYTES));
	pair->present[side] = true;
	measures_add(pair->measures[side], stack->measures);
}

void add_site_changes(struct comparison *comparison)
{
	/* A side without stacks would make every site of the other seem new or gone. */
	if (!comparison->sides[BASE].profile->has_heap || !comparison->sides[NEW].profile->has_heap)
		return;
	g_autoptr(GPtrArray) base = profile_stacks(comparison->sides[BASE].profile, NAME_SITES);
	g_autoptr(GPtrArray) new = profile_stacks(comparison->sides[NEW].profile, NAME_SITES);
	GPtrArray *const stacks[SIDES] = {base, new};
	share_wrappers(stacks);
	g_autoptr(GHashTable) by_label =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pair_free);
	for (enum side side = BASE; side < SIDES; side++)
		EACH (const struct stack, stack, stacks[side])
			if (stack->source->kind == SITE_HEAP ||
			    (stack->source->kind == SITE_PYTHON &&
			     is_python_frame(stack_frame(stack, stack->site))))
				add_to_pairs(comparison, by_label, side, stack);
	g_autoptr(GPtrArray) pairs = sorted_values(by_label, NULL);
	EACH (const struct site_pair, pair, pairs)
		add_pair(comparison, pair);
}
