#include "profile/trend.h"

#include <math.h>

enum { LAST = TREND_POINTS - 1, LEAST_STEADY_POINTS = 5, MOST_POINTS = 256 };
/* Resampling spreads one step of a history over so many points. */
enum { STEP_POINTS = 5 };

void history_append(GArray *history, struct log_point point)
{
	struct log_point *const points = (void *)history->data;
	if (history->len == MOST_POINTS) {
		for (size_t i = 1; i < MOST_POINTS / 2; i++) {
			points[i] = points[2 * i];
			for (size_t level = 0; level < COUNT_OF(point.levels); level++)
				points[i].levels[level] = MIN(points[i].levels[level],
				                              points[2 * i + 1].levels[level]);
		}
		g_array_set_size(history, MOST_POINTS / 2);
	}
	g_array_append_val(history, point);
}

struct period period_of(const struct footprint *footprint)
{
	return (struct period){.ns = (double)footprint->memory.wall_ns,
	                       .is_whole = footprint->memory.is_window,
	                       .is_cut = process_has_died(footprint->process) &&
	                                 !footprint->memory.is_window,
	                       .process = footprint->history};
}

void resample(const GArray *history, size_t level, double ns, double values[TREND_POINTS])
{
	const struct log_point *const points = (const void *)history->data;
	guint next = 0;
	for (int i = 0; i <= LAST; i++) {
		const double moment = i == LAST ? INFINITY : ns * i / LAST;
		while (next < history->len && (double)points[next].ns <= moment && (i || !next))
			next++;
		if (!next || next == history->len) {
			values[i] = next ? (double)points[next - 1].levels[level] : 0;
			continue;
		}
		const struct log_point a = points[next - 1], b = points[next];
		const double share =
		        b.ns > a.ns ? (moment - (double)a.ns) / (double)(b.ns - a.ns) : 0;
		values[i] = (double)a.levels[level] +
		            share * ((double)b.levels[level] - (double)a.levels[level]);
	}
}

/* Returns the slope of the highest line that stays under the values from `from` to `to`, which for
 * a sawtooth runs through its troughs. Heights are compared between two points, since at a trough
 * all lines through it would tie. */
static double slope_of_floor(const double *values, int from, int to)
{
	const int middle = (from + to) / 2;
	double lowest = INFINITY, slope = 0;
	for (int i = from; i <= middle; i++) {
		for (int j = middle + 1; j <= to; j++) {
			const double candidate = (values[j] - values[i]) / (j - i);
			const double height = values[i] + candidate * (middle + 0.5 - i);
			if (height < lowest) {
				lowest = height;
				slope = candidate;
			}
		}
	}
	return slope;
}

static double highest(const double *values, int from, int to)
{
	double most = values[from];
	for (int i = from; i <= to; i++)
		most = fmax(most, values[i]);
	return most;
}

/* Returns the least rise in any of so many equal parts. */
static double least_rise(const double *kept, int from, int to, int parts)
{
	double least = INFINITY;
	for (int part = 0; part < parts; part++)
		least = fmin(least, kept[from + (to - from) * (part + 1) / parts] -
		                            kept[from + (to - from) * part / parts]);
	return least;
}

/* A table that is loaded before the middle tilts the floor, so the slope after it counts. */
static double slope_beside_table(const double *values, const double *kept, int from, int to)
{
	const double slope = slope_of_floor(values, from, to);
	const double least_table = (kept[to] - kept[from]) * 2 / 3;
	for (int i = (from + to) / 2 + STEP_POINTS; i > from; i--) {
		if (kept[i] - kept[i - STEP_POINTS] > least_table) {
			const double after = slope_of_floor(values, i, to);
			return after > 0 ? fmin(after, slope) : slope;
		}
	}
	return slope;
}

/* Returns the rise for each point if the values up to `end` rise steadily, and otherwise 0. */
static double steady_slope(const double *values, int end)
{
	const int quarter = end / 4, half = end / 2;
	double kept[TREND_POINTS]; /* These bytes never went away again. */
	kept[end] = values[end];
	for (int i = end; i--;)
		kept[i] = fmin(kept[i + 1], values[i]);
	const double slope = slope_beside_table(values, kept, half, end);
	const double rise = slope * (end - half);
	/* A cache that is filling up rises ever more slowly. */
	const bool for_long = least_rise(kept, quarter, end, 3) >= rise / 8 &&
	                      kept[end] - kept[end - quarter] >= (kept[half] - kept[quarter]) / 6;
	/* The last tooth of a sawtooth rises too, but no higher than the one before. */
	const bool of_late =
	        least_rise(kept, half, end, 4) >= rise / 8 &&
	        highest(values, half, end) >= highest(values, quarter, half) + rise / 2;
	return slope > 0 && (for_long || of_late) ? slope : 0;
}

static bool is_idle_from(const struct period *period, int from)
{
	double cpu[TREND_POINTS];
	const int before_exit = LAST - 4;
	resample(period->process, LEVEL_CPU_NS, period->ns, cpu);
	return from < before_exit && (cpu[before_exit] - cpu[from]) / (before_exit - from) <
	                                     (cpu[from] - cpu[0]) / from / 10;
}

/* Tells whether the program worked on at its top for far longer than any pause in the rise. */
static bool has_levelled_off(const double *values, const struct period *period)
{
	const double most = highest(values, 0, LAST), margin = (most - values[LAST / 4]) / 50;
	int top = LAST / 4, last = LAST, pause_start = top, longest_pause = 0;
	for (; top < LAST && values[top] < most - margin; top++) {
		if (values[top] > values[pause_start] + margin)
			pause_start = top;
		longest_pause = MAX(longest_pause, top + 1 - pause_start);
	}
	while (last > top && values[last] < most - margin)
		last--;
	return last - top > MAX(LAST / 8, 2 * longest_pause) && !is_idle_from(period, top);
}

/* A shutdown, or a last wait, does not undo the growth before it. Returns where that begins. */
static int end_of_work(const double *values, const struct period *period)
{
	const double most = highest(values, 0, LAST), range = most - values[LAST / 4];
	int top = 0;
	while (top < LAST && values[top] < most - range / 50)
		top++;
	const bool has_collapsed = values[LAST] < most - range / 2;
	return top >= LAST * 7 / 8 ||
	                       (top >= LAST * 3 / 5 && (has_collapsed || is_idle_from(period, top)))
	               ? top
	               : LAST;
}

static double furthest_fall(const double *values, int from, int to)
{
	double high = 0, fall = 0;
	for (int i = from; i <= to; i++) {
		high = fmax(high, values[i]);
		fall = fmax(fall, high - values[i]);
	}
	return fall;
}

static double lasting_change(const double *values, int from, int to)
{
	const double change = values[to] - values[from];
	return change > 0 ? fmax(change - furthest_fall(values, from, to), 0) : change;
}

static double largest_step(const double *values, int from, int to)
{
	double step = 0;
	for (int i = from + 1; i <= to; i++)
		step = fmax(step, values[i] - values[MAX(i - STEP_POINTS, 0)]);
	return step;
}

/* A steady rise may come from many sites, each too small to be steady. But a large step is a table
 * that was loaded meanwhile. */
static double rise_within(const double *values, int from, const struct trend *whole)
{
	const double largest_sample_bytes = 2 << 20;
	const double rise = lasting_change(values, from, whole->end);
	const double step = largest_step(values, from, whole->end);
	const bool is_table =
	        step > fmax(whole->rise / 8, largest_sample_bytes) && step >= 0.75 * rise;
	return is_table ? fmin(rise, 0) : rise;
}

struct trend trend_of_part(const double values[TREND_POINTS], guint points,
                           const struct period *period, const struct trend *whole)
{
	if (!points || !(period->ns > 0))
		return (struct trend){0};
	int from = period->is_whole ? 0 : LAST / 2, end = LAST;
	struct trend trend = {.fall = furthest_fall(values, from, LAST), .end = LAST};
	double slope = steady_slope(values, end);
	if (slope == 0)
		slope = steady_slope(values, end = end_of_work(values, period));
	/* A line between a few points is straight whatever happened. */
	trend.is_steady =
	        slope > 0 && points >= LEAST_STEADY_POINTS && !has_levelled_off(values, period);
	if (trend.is_steady) {
		trend.end = end;
		trend.rise = period->is_whole && trend.fall == 0
		                     ? lasting_change(values, from, LAST)
		                     : slope * (period->is_whole ? end : end / 2.0);
	} else if (whole) {
		trend.end = whole->end;
		from = period->is_whole ? 0 : whole->end / 2;
		trend.rise = rise_within(values, from, whole);
	} else if (!period->is_cut) {
		trend.rise = lasting_change(values, from, LAST);
	}
	const double point_s = period->ns / LAST / 1e9;
	trend.per_s = (trend.is_steady ? slope : trend.rise / (trend.end - from)) / point_s;
	return trend;
}

struct trend trend_of(const GArray *history, size_t level, const struct period *period)
{
	double values[TREND_POINTS];
	resample(history, level, period->ns, values);
	return trend_of_part(values, history->len, period, NULL);
}
