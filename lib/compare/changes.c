#include "compare/changes.h"

#include <math.h>

const struct metric_traits metrics[] = {
        [METRIC_ALLOCATIONS] = {"allocations", NOISE_NONE, .needs_calls = true},
        [METRIC_BYTES] = {"bytes", NOISE_NONE, .needs_calls = true, .is_bytes = true},
        [METRIC_TIME] = {"time", NOISE_LARGE, .needs_calls = false},
        [METRIC_ALLOCATOR_TIME] = {"allocator-time", NOISE_LARGE, .needs_calls = true},
        [METRIC_FIRST_TOUCH] = {"first-touch", NOISE_LARGE, .needs_calls = true},
        [METRIC_HEADLINE] = {"headline", NOISE_LARGE, .needs_calls = true},
        [METRIC_PEAK_RSS] = {"peak-rss", NOISE_SMALL, .needs_calls = false, .is_bytes = true},
        [METRIC_PEAK_HEAP] = {"peak-heap", NOISE_SMALL, .needs_calls = true, .is_bytes = true},
        [METRIC_LIVE_HEAP] = {"live-heap", NOISE_SMALL, .needs_calls = true, .is_bytes = true},
        [METRIC_PAGE_FAULTS] = {"page-faults", NOISE_SMALL, .needs_calls = false},
        [METRIC_P99] = {"p99", NOISE_LARGE, .needs_calls = false},
        [METRIC_COUNTER] = {"counter", NOISE_NONE, .needs_calls = false},
};
const char *const side_names[] = {"base", "new"};

static guint change_hash(const void *data)
{
	const struct change *change = data;
	return (g_str_hash(change->name) * ROW_KINDS + change->kind) * METRICS + change->metric;
}

static gboolean change_equal(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return a->kind == b->kind && a->metric == b->metric && g_str_equal(a->name, b->name);
}

static void change_free(void *change)
{
	g_free(((struct change *)change)->name);
	g_free(change);
}

GHashTable *change_set_new(void)
{
	return g_hash_table_new_full(change_hash, change_equal, change_free, NULL);
}

struct change *comparison_find(const struct comparison *comparison, enum row_kind kind,
                               enum metric metric, const char *name)
{
	const struct change like = {.kind = kind, .metric = metric, .name = (char *)name};
	return g_hash_table_lookup(comparison->changes, &like);
}

struct change *comparison_change(struct comparison *comparison, enum row_kind kind,
                                 enum metric metric, const char *name)
{
	struct change *change = comparison_find(comparison, kind, metric, name);
	if (!change) {
		change = g_new(struct change, 1);
		*change = (struct change){.kind = kind, .metric = metric, .name = g_strdup(name)};
		g_hash_table_add(comparison->changes, change);
	}
	return change;
}

void figure_add(struct figure *figure, struct estimate sum, double divisor, double weight)
{
	figure->present = true;
	spread_add_weighted(&figure->spread, sum.value / divisor, weight);
	figure->largest = fmax(figure->largest, sum.value / divisor);
	figure->below_squared += pow(weight * (sum.value - sum.low) / divisor, 2);
	figure->above_squared += pow(weight * (sum.high - sum.value) / divisor, 2);
}

double change_mean(const struct change *change, enum side side)
{
	const struct spread *spread = &change->sides[side].spread;
	return spread->runs > 0 ? spread->sum / spread->runs : 0;
}

double sampling_margin(const struct figure *upper, const struct figure *lower)
{
	return hypot(sqrt(upper->above_squared) / fmax(upper->spread.runs, 1),
	             sqrt(lower->below_squared) / fmax(lower->spread.runs, 1));
}

/* Returns the margin that the spread between runs gives. */
static double spread_margin(const struct change *change, double alpha)
{
	const struct figure *base = &change->sides[BASE], *new = &change->sides[NEW];
	const enum noise noise = change->noise;
	/* Sites are summed over all runs, so they have no spread. */
	if (noise == NOISE_NONE || change->kind == ROW_SITE)
		return 0;
	if (base->spread.runs < 2 || new->spread.runs < 2)
		return noise == NOISE_LARGE ? INFINITY : 0;
	/* Where sampling explains the spread, few runs need not widen it as they do in Welch's
	 * method. */
	const double error = sqrt(variance_of_mean(&base->spread) + variance_of_mean(&new->spread));
	if (noise == NOISE_SMALL && error <= sampling_margin(base, new))
		return student_t(alpha, INFINITY) * error;
	const struct estimate welch = spread_difference(&base->spread, &new->spread, alpha);
	return welch.high - welch.value;
}

/* The spread between runs includes their sampling error, but a few runs may agree by chance. So the
 * interval is the wider of the two. */
struct estimate change_difference(const struct change *change, double alpha)
{
	const struct figure *base = &change->sides[BASE], *new = &change->sides[NEW];
	const double before = change_mean(change, BASE), after = change_mean(change, NEW);
	double margin = spread_margin(change, alpha);
	/* A percentile is known to half a bucket of its histogram, however many runs agree. */
	if (change->metric == METRIC_P99)
		margin += (before + after) / (2 * OCTAVE_BUCKETS);

	const double rise = after - before, scale = student_t(alpha, INFINITY) / Z_95;
	struct estimate difference = estimate_around(rise, margin);
	difference.low = fmin(difference.low, rise - scale * sampling_margin(base, new));
	difference.high = fmax(difference.high, rise + scale * sampling_margin(new, base));
	return difference;
}
