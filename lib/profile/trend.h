/* Tells steady growth from a step, a sawtooth and noise. docs/memory.md gives the rules. */
#pragma once

#include "profile/profile.h"

enum { TREND_POINTS = 65 };

/* The time that a history covers. */
struct period {
	double ns;
	bool is_whole; /* A rise counts from the start, as in a window, and not from the middle. */
	bool is_cut;   /* The process lived on for an unknown time, so a last step may have been
	                  early. */
	const GArray *process; /* This history says when the process was idle. It may be empty. */
};

struct period period_of(const struct footprint *footprint);
/* Gives one level of a history at evenly spaced moments, from 0 to `ns`. */
void resample(const GArray *history, size_t level, double ns, double values[TREND_POINTS]);
/* `values` come from a history of so many `points`. They are a part of `whole`, which is null
 * unless it is steady. */
struct trend trend_of_part(const double values[TREND_POINTS], guint points,
                           const struct period *period, const struct trend *whole);
struct trend trend_of(const GArray *history, size_t level, const struct period *period);
/* Appends a point. A long history halves its resolution, and keeps the lower of each pair. */
void history_append(GArray *history, struct log_point point);
