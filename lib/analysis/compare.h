/* Compares two sets of runs, row by row. A run is a process with all that it started. A change is
 * one metric of one row: the whole program, a node, a counter or a call site. It holds the spread
 * of that figure over the runs of each side. */
#pragma once

#include "analysis/spread.h"
#include "reader/reader.h"

enum metric {
	METRIC_ALLOCATIONS,
	METRIC_BYTES,
	METRIC_TIME,
	METRIC_ALLOCATOR_TIME,
	METRIC_COUNTER,
	METRICS
};
enum row_kind { ROW_TOTAL, ROW_NODE, ROW_COUNTER, ROW_SITE, ROW_KINDS };
enum side { BASE, NEW, SIDES };
enum trend { TREND_SAME, TREND_UP, TREND_DOWN, TREND_NEW, TREND_VANISHED, TREND_INCONCLUSIVE };

extern const char *const metric_names[METRICS];

struct change {
	enum row_kind kind;
	enum metric metric;
	char *name; /* a node's path, a counter or a site's function */
	struct spread sides[SIDES];
	double variances[SIDES]; /* of a site's sums, from sampling */
	bool present[SIDES];
	bool is_maximum;
	struct estimate difference; /* of the means; its interval allows for the other rows */
	enum trend trend;
};

typedef struct comparison {
	GHashTable *changes;
	struct profile *profiles[SIDES];
	guint runs[SIDES];
	bool unmeasured[METRICS]; /* on either side */
} Comparison;

/* Each path is a log or a directory. `load` reads one with the options given, and does not fail. */
typedef struct profile *profile_loader(char **paths, struct read_options options);
bool comparison_init(struct comparison *comparison, char *const paths[SIDES], profile_loader *load,
                     GError **error);
void comparison_deinit(struct comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_deinit)

/* Returns null if neither side has it. */
struct change *comparison_find(const struct comparison *comparison, enum row_kind kind,
                               enum metric metric, const char *name);
double change_mean(const struct change *change, enum side side);
bool metric_is_time(enum metric metric);
