#include "report/charts.h"

#include "formats/text.h"
#include "profile/trend.h"

#include <math.h>

/* A point has too few looks for a share of its own, so points are pooled, as in the summary. */
enum { POOLED_STEPS = 44, Y_TICKS = 5, X_TICKS = 6, TOP_PROCESSES = 4, PROCESS_STEPS = 128 };

/* A value holds until the end of its step, and is NaN where it was not measured. */
struct line {
	const char *name;
	double values[];
};

struct chart {
	enum unit unit;
	guint steps;
	double *ends_ns;
	GPtrArray *lines;
};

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

static struct chart chart_new(enum unit unit, guint steps)
{
	return (struct chart){unit, steps, g_new(double, steps),
	                      g_ptr_array_new_with_free_func(g_free)};
}

static struct chart even_chart(guint steps, double ns)
{
	const struct chart chart = chart_new(UNIT_BYTES, steps);
	for (guint i = 0; i < steps; i++)
		chart.ends_ns[i] = ns * (i + 1) / steps;
	return chart;
}

/* Returns the line's values, for the caller to fill in. */
static double *add_line(const struct chart *chart, const char *name)
{
	struct line *line = g_malloc(sizeof *line + chart->steps * sizeof *line->values);
	line->name = g_intern_string(name);
	g_ptr_array_add(chart->lines, line);
	return line->values;
}

static double most_of(const struct chart *chart, const struct line *line)
{
	double most = NAN;
	for (guint i = 0; i < chart->steps; i++)
		most = fmax(most, line->values[i]);
	return most;
}

/* The chart is freed. */
static json_t *json_of_chart(struct chart chart)
{
	g_autofree double *ends_ns = chart.ends_ns;
	g_autoptr(GPtrArray) lines = chart.lines;
	double highest = 0, end_ns = 1;
	for (guint i = 0; i < chart.steps; i++)
		end_ns = fmax(end_ns, ends_ns[i]);
	EACH (const struct line, line, lines)
		highest = fmax(highest, most_of(&chart, line));
	if (chart.steps < 2 || highest <= 0 || !isfinite(highest))
		return json_null();
	const double distance = tick_distance(chart.unit, highest / Y_TICKS);
	const double top = ceil(highest / distance) * distance;
	json_t *object = json_object();
	set_json(object, "x",
	         json_of_ticks(UNIT_NS, tick_distance(UNIT_NS, end_ns / X_TICKS), end_ns));
	set_json(object, "y", json_of_ticks(chart.unit, distance, top));
	json_t *moments = set_json(object, "moments", json_array());
	for (guint i = 0; i < chart.steps; i++)
		append_json(moments, json_of_place(UNIT_NS, ends_ns[i], end_ns));
	json_t *all = set_json(object, "series", json_array());
	EACH (const struct line, line, lines) {
		g_autoptr(json_t) values = json_array();
		const double most = most_of(&chart, line);
		for (guint i = 0; i < chart.steps; i++)
			append_json(values, json_of_place(chart.unit, line->values[i], top));
		if (!isnan(most))
			append_json(all, json_pack("{ss ss sO}", "name", line->name, "most",
			                           human(chart.unit, most).text, "values", values));
	}
	return object;
}

/* The list of series ends with one that has no name. */
static json_t *json_of_timeline(const GArray *steps, enum unit unit, const struct series *list)
{
	const struct chart chart = chart_new(unit, steps->len);
	for (guint i = 0; i < steps->len; i++)
		chart.ends_ns[i] = (double)g_array_index(steps, struct log_timeline, i).end_ns;
	for (const struct series *series = list; series->name; series++) {
		double *values = add_line(&chart, series->name);
		for (guint i = 0; i < steps->len; i++)
			values[i] = value_at(series, steps, i);
	}
	return json_of_chart(chart);
}

/* Adds a level of a process that lived from `start_ns` of the chart's time, for `ns`. */
static void add_history(const struct chart *chart, const char *name, const GArray *history,
                        size_t level, double start_ns, double ns)
{
	double levels[TREND_POINTS];
	if (!history->len || ns <= 0)
		return;
	resample(history, level, ns, levels);
	double *values = add_line(chart, name);
	for (guint i = 0; i < chart->steps; i++) {
		const double age = (chart->ends_ns[i] - start_ns) / ns;
		const bool is_alive = age > 0 && (!i || chart->ends_ns[i - 1] < start_ns + ns);
		values[i] = is_alive ? levels[lround(fmin(age, 1) * (TREND_POINTS - 1))] : NAN;
	}
}

json_t *report_owners_chart(const struct footprint *footprint)
{
	const double ns = period_of(footprint).ns;
	const struct chart chart = even_chart(TREND_POINTS - 1, ns);
	add_history(&chart, "RSS without files", footprint->history, LEVEL_RSS, 0, ns);
	add_history(&chart, "blocks in use", footprint->owners, LEVEL_BLOCKS, 0, ns);
	add_history(&chart, "mappings and stacks", footprint->owners, LEVEL_MAPPINGS, 0, ns);
	return json_of_chart(chart);
}

static json_t *json_of_processes(const struct profile *profile)
{
	if (!profile_has_family(profile))
		return json_null();
	g_autoptr(GPtrArray) footprints = largest_footprints(profile, TOP_PROCESSES);
	uint64_t first_ns = UINT64_MAX;
	double ns = 0;
	EACH (const struct footprint, footprint, footprints)
		first_ns = MIN(first_ns, footprint->start_ns);
	EACH (const struct footprint, footprint, footprints)
		ns = fmax(ns, (double)(footprint->start_ns - first_ns) + period_of(footprint).ns);
	const struct chart chart = even_chart(PROCESS_STEPS, ns);
	EACH (const struct footprint, footprint, footprints) {
		g_autofree char *title = process_title(footprint->process);
		add_history(&chart, title, footprint->history, LEVEL_RSS,
		            (double)(footprint->start_ns - first_ns), period_of(footprint).ns);
	}
	return json_of_chart(chart);
}

json_t *report_charts(const struct profile *profile)
{
	static const struct series memory[] = {{"RSS", rss_of}, {"live heap", live_of}, {0}};
	static const struct series share[] = {{"in calls", share_of}, {0}};
	static const struct series rate[] = {{"allocations a second", rate_of}, {0}};
	g_autoptr(GArray) steps = pooled(profile->timeline, POOLED_STEPS);
	return json_pack(
	        "{so so so so}", "heap", json_of_timeline(profile->timeline, UNIT_BYTES, memory),
	        "share", json_of_timeline(steps, UNIT_SHARE, share), "rate",
	        json_of_timeline(steps, UNIT_COUNT, rate), "family", json_of_processes(profile));
}
