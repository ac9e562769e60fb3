/* Two sets of runs, row by row. A run is a process with all that it started. */
#pragma once

#include "analysis/spread.h"

enum metric {
	METRIC_ALLOCATIONS,
	METRIC_BYTES,
	METRIC_TIME,
	METRIC_ALLOCATOR_TIME,
	METRIC_COUNTER,
	METRICS
};
enum row_kind { ROW_TOTAL, ROW_NODE, ROW_COUNTER, ROW_SITE };
enum { BASE, NEW };

extern const char *const metric_names[METRICS];
extern const char *const row_kind_names[];

struct change {
	enum row_kind kind;
	enum metric metric;
	char *name; /* a node's path, a counter or a site's function */
	struct spread sides[2];
	double variances[2]; /* of a site's sums, from sampling */
	bool present[2];
	bool is_maximum;
	/* Between the means of the runs. Exact for counts; for times it allows for the number of
	 * rows. */
	struct estimate difference;
};

typedef struct comparison {
	GHashTable *changes;
	guint runs[2];
	bool unmeasured[METRICS]; /* on either side */
	GPtrArray *warnings;      /* of text */
} Comparison;

void comparison_load(struct comparison *comparison, char **base_paths, char **new_paths);
void comparison_clear(struct comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* Null if neither side has it. */
struct change *comparison_find(const struct comparison *comparison, enum row_kind kind,
                               enum metric metric, const char *name);
double change_mean(const struct change *change, int side);
bool metric_is_time(enum metric metric);
/* "new", "vanished", "up", "down", "inconclusive" or "same". */
const char *change_verdict(const struct change *change);
