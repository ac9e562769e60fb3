#include "report/charts.h"

#include "cli/units.h"

#include <math.h>

/* A point has too few looks for a share of its own, so points are pooled, as in the summary. */
enum { POOLED_STEPS = 44, Y_TICKS = 5, X_TICKS = 6 };

/* Gives NaN for what was not measured. */
typedef double step_reader(const struct log_timeline *step, double length_ns);

struct series {
	const char *name;
	step_reader *read;
};

static double rss_of(const struct log_timeline *step, G_GNUC_UNUSED double length_ns)
{
	return step->rss_bytes ? (double)step->rss_bytes : NAN;
}

static double live_of(const struct log_timeline *step, G_GNUC_UNUSED double length_ns)
{
	return step->live_bytes.present ? fmax((double)step->live_bytes.value, 0) : NAN;
}

static double share_of(const struct log_timeline *step, G_GNUC_UNUSED double length_ns)
{
	return step->watched_ns > 0 ? fmax(step->allocator_ns / step->watched_ns, 0) : NAN;
}

static double rate_of(const struct log_timeline *step, double length_ns)
{
	return (double)step->allocations * NS_PER_SECOND / length_ns;
}

static GArray *pooled(const GArray *points, guint most)
{
	const guint count = MIN(points->len, most);
	GArray *steps = g_array_new(false, true, sizeof(struct log_timeline));
	g_array_set_size(steps, count);
	for (guint step = 0, i = 0; step < count; step++)
		for (; i < (step + 1) * points->len / count; i++)
			log_add(LOG_TIMELINE, &g_array_index(steps, struct log_timeline, step),
			        &g_array_index(points, struct log_timeline, i));
	return steps;
}

static double value_at(const struct series *series, const GArray *steps, guint index)
{
	const struct log_timeline *step = &g_array_index(steps, struct log_timeline, index);
	const double start_ns = index ? (double)step[-1].end_ns : 0;
	return series->read(step, fmax((double)step->end_ns - start_ns, 1));
}

/* Returns the least round distance between ticks that is no less than `least`. */
static double tick_distance(enum unit unit, double least)
{
	if (unit == UNIT_BYTES)
		return exp2(ceil(log2(fmax(least, 1))));
	const double finest_share = 0.001;
	least = fmax(least, unit == UNIT_SHARE ? finest_share : 1);
	const double power = pow(10, floor(log10(least)));
	if (least <= power)
		return power;
	if (least <= 2 * power)
		return 2 * power;
	return least <= 5 * power ? 5 * power : 10 * power;
}

static json_t *json_of_place(enum unit unit, double value, double length)
{
	if (!isfinite(value))
		return json_null();
	return json_pack("[o s]", json_of_real(value / length), human(unit, value).text);
}

static json_t *json_of_ticks(enum unit unit, double distance, double length)
{
	json_t *ticks = json_pack("[[i s]]", 0, "0");
	for (int i = 1; i * distance <= length; i++)
		append_json(ticks, json_of_place(unit, i * distance, length));
	return ticks;
}

/* The list of series ends with one that has no name. */
static json_t *json_of_chart(const GArray *steps, enum unit unit, const struct series *list)
{
	double highest = 0, end_ns = 1;
	for (guint i = 0; i < steps->len; i++) {
		end_ns = fmax(end_ns, (double)g_array_index(steps, struct log_timeline, i).end_ns);
		for (const struct series *series = list; series->name; series++)
			highest = fmax(highest, value_at(series, steps, i));
	}
	if (steps->len < 2 || highest <= 0 || !isfinite(highest))
		return json_null();
	const double distance = tick_distance(unit, highest / Y_TICKS);
	const double top = ceil(highest / distance) * distance;
	json_t *chart = json_object();
	set_json(chart, "x",
	         json_of_ticks(UNIT_NS, tick_distance(UNIT_NS, end_ns / X_TICKS), end_ns));
	set_json(chart, "y", json_of_ticks(unit, distance, top));
	json_t *moments = set_json(chart, "moments", json_array());
	EACH_VALUE (const struct log_timeline, step, steps)
		append_json(moments, json_of_place(UNIT_NS, (double)step->end_ns, end_ns));
	json_t *all = set_json(chart, "series", json_array());
	for (const struct series *series = list; series->name; series++) {
		g_autoptr(json_t) values = json_array();
		double most = NAN;
		for (guint i = 0; i < steps->len; i++) {
			append_json(values, json_of_place(unit, value_at(series, steps, i), top));
			most = fmax(most, value_at(series, steps, i));
		}
		if (!isnan(most))
			append_json(all, json_pack("{ss ss sO}", "name", series->name, "most",
			                           human(unit, most).text, "values", values));
	}
	return chart;
}

json_t *report_charts(const struct profile *profile)
{
	static const struct series memory[] = {{"RSS", rss_of}, {"live heap", live_of}, {0}};
	static const struct series share[] = {{"in calls", share_of}, {0}};
	static const struct series rate[] = {{"allocations a second", rate_of}, {0}};
	g_autoptr(GArray) steps = pooled(profile->timeline, POOLED_STEPS);
	return json_pack("{so so so}", "memory",
	                 json_of_chart(profile->timeline, UNIT_BYTES, memory), "share",
	                 json_of_chart(steps, UNIT_SHARE, share), "rate",
	                 json_of_chart(steps, UNIT_COUNT, rate));
}
