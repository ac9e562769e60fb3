#include "profile/holdings.h"

#include "profile/memory.h"
#include "profile/trend.h"

#include <math.h>

/* A process of less RSS has no holdings, nor has a site with a smaller share of it. */
enum { LEAST_RSS_BYTES = 4 << 20, RSS_PER_HOLDING = 2000 };

/* A site's levels at the points of a trend. */
struct course {
	double live[TREND_POINTS], held[TREND_POINTS];
	double unchecked[TREND_POINTS]; /* This much of `live` was found to be resident later. */
};

static bool has_blocks(const struct track *track)
{
	return track->holding.site->kind == SITE_HEAP || track->holding.site->kind == SITE_PYTHON;
}

/* The census at the peak of RSS has checked blocks that a shutdown may have freed since. */
static bool is_before_peak(const struct footprint *footprint, size_t point)
{
	const struct log_memory *memory = &footprint->memory;
	return (double)memory->wall_ns * (double)point / (TREND_POINTS - 1) <
	       (double)memory->peak_ns;
}

static void read_course(const struct footprint *footprint, const struct track *track,
                        struct course *course)
{
	const double ns = (double)footprint->memory.wall_ns;
	/* Leaked blocks are the first to go to swap, where only their sizes still show them. */
	const bool is_by_size = has_blocks(track) && is_swapped(&footprint->memory);
	resample(track->history, LEVEL_LIVE, ns, course->live);
	resample(track->history, is_by_size ? LEVEL_LIVE : LEVEL_RESIDENT, ns, course->held);
	const double most_bytes = 2 * bytes_with_swap(&footprint->memory);
	double later = 0;
	for (size_t i = TREND_POINTS; i--;) {
		/* Pages that were only read count until a thorough census, though RSS lacks them.
		 */
		if (most_bytes > 0 && course->held[i] > most_bytes)
			course->held[i] = later;
		later = fmax(later, course->held[i]);
		if (is_before_peak(footprint, i))
			later = fmax(later, track->holding.peak_bytes);
		course->unchecked[i] = fmax(fmin(course->live[i], later) - course->held[i], 0);
	}
}

/* A site's pages count from when they were checked, which may be long after they came. RSS says
 * when that was: it then had no owner, and has one later. Gives the share of the unchecked bytes
 * that were resident at each point. */
static void date_unchecked(const struct footprint *footprint, const GPtrArray *tracks,
                           double shares[TREND_POINTS])
{
	double unowned[TREND_POINTS], unchecked[TREND_POINTS] = {0}, lasting = INFINITY;
	resample(footprint->history, LEVEL_RSS, (double)footprint->memory.wall_ns, unowned);
	const struct log_split *peak = &footprint->memory.peak;
	double unowned_at_peak = (double)peak->rss_bytes - (double)peak->file_bytes;
	EACH (const struct track, track, tracks) {
		struct course course;
		read_course(footprint, track, &course);
		unowned_at_peak -= track->holding.peak_bytes;
		for (size_t i = 0; i < TREND_POINTS; i++) {
			unowned[i] = fmax(unowned[i] - course.held[i], 0);
			unchecked[i] += course.unchecked[i];
		}
	}
	for (size_t i = TREND_POINTS; i--;) {
		lasting = fmin(lasting, unowned[i]);
		if (is_before_peak(footprint, i))
			lasting = fmin(lasting, fmax(unowned_at_peak, 0));
		shares[i] = fmin((unowned[i] - lasting) / fmax(unchecked[i], 1), 1);
	}
}

static void read_dated_course(const struct footprint *footprint, const struct track *track,
                              const double shares[TREND_POINTS], struct course *course)
{
	read_course(footprint, track, course);
	for (size_t i = 0; i < TREND_POINTS; i++)
		course->held[i] += shares[i] * course->unchecked[i];
}

static void sum_owners(struct footprint *footprint, const GPtrArray *tracks,
                       const double shares[TREND_POINTS])
{
	const double ns = (double)footprint->memory.wall_ns;
	double owned[2][TREND_POINTS] = {0};
	EACH (const struct track, track, tracks) {
		struct course course;
		read_dated_course(footprint, track, shares, &course);
		for (size_t i = 0; i < TREND_POINTS; i++)
			owned[has_blocks(track) ? LEVEL_BLOCKS : LEVEL_MAPPINGS][i] +=
			        course.held[i];
	}
	for (size_t i = 0; i < TREND_POINTS; i++)
		history_append(footprint->owners,
		               (struct log_point){
		                       round_unsigned(ns * (double)i / (TREND_POINTS - 1)),
		                       {round_unsigned(owned[0][i]), round_unsigned(owned[1][i])}});
}

/* Each sample in the rise adds its own error. So do those that came and went, if the level fell. */
static struct weighted growth_of(const struct track *track, struct trend trend)
{
	const struct weighted seen = track->live.sum >= 1 ? track->live : track->bytes;
	const double lump = seen.sum >= 1 ? fmax(seen.variance, 0) / seen.sum : 0;
	return (struct weighted){trend.rise,
	                         lump * fabs(trend.rise) + fmin(trend.fall * trend.fall,
	                                                        2 * fmax(track->live.variance, 0))};
}

void find_holdings(struct footprint *footprint, const GPtrArray *tracks)
{
	const struct period period = period_of(footprint);
	const bool is_large = bytes_with_swap(&footprint->memory) >= LEAST_RSS_BYTES;
	const double least = (double)footprint->memory.rss_bytes / RSS_PER_HOLDING;
	double shares[TREND_POINTS];
	date_unchecked(footprint, tracks, shares);
	if (is_large && tracks->len)
		sum_owners(footprint, tracks, shares);
	footprint_find_trends(footprint);
	const struct trend *whole = footprint_growth(footprint);
	EACH (const struct track, track, tracks) {
		struct holding holding = track->holding;
		struct course course;
		read_dated_course(footprint, track, shares, &course);
		const guint points = track->history->len;
		const struct trend live = trend_of_part(course.live, points, &period, whole);
		/* What RSS has dated is known at as many points as RSS is. */
		const guint dated =
		        course.unchecked[TREND_POINTS / 2] > 0 ? footprint->history->len : 0;
		const struct trend held =
		        trend_of_part(course.held, MAX(points, dated), &period, whole);
		weighted_add(&holding.site->measures[SITE_GROWTH], growth_of(track, live));
		weighted_add(&holding.site->measures[SITE_RESIDENT_GROWTH], growth_of(track, held));
		holding.end_bytes = course.held[TREND_POINTS - 1];
		holding.mean_bytes = track->byte_ms * 1e6 / fmax(period.ns, 1);
		holding.bytes_per_s = held.per_s;
		if (is_large && (fmax(fmax(holding.peak_bytes, holding.end_bytes),
		                      holding.mean_bytes) >= least ||
		                 held.rise >= least / 100))
			g_array_append_val(footprint->holdings, holding);
	}
}
