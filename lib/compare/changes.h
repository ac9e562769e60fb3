/* The data of a comparison. A change is one metric of one row: the whole program, a node, a name, a
 * counter or a call site. It holds that figure over the runs of each side. */
#pragma once

#include "compare/spread.h"

enum metric {
	METRIC_ALLOCATIONS,
	METRIC_BYTES,
	METRIC_TIME,
	METRIC_ALLOCATOR_TIME,
	METRIC_FIRST_TOUCH,
	METRIC_HEADLINE,
	METRIC_PEAK_RSS,
	METRIC_PEAK_HEAP,
	METRIC_LIVE_HEAP,
	METRIC_PAGE_FAULTS,
	METRIC_P99,
	METRIC_COUNTER,
	METRICS,
	/* Nodes have the first few metrics, and the whole program some more. */
	NODE_METRICS = METRIC_HEADLINE + 1,
	TOTAL_METRICS = METRIC_PAGE_FAULTS + 1
};
enum row_kind { ROW_TOTAL, ROW_NODE, ROW_NAME, ROW_COUNTER, ROW_SITE, ROW_KINDS };
enum side { BASE, NEW, SIDES };
enum direction {
	TREND_SAME,
	TREND_UP,
	TREND_DOWN,
	TREND_NEW,
	TREND_VANISHED,
	TREND_INCONCLUSIVE,
	TREND_UNMEASURED
};

/* How a figure differs between runs that do the same work. */
enum noise {
	NOISE_NONE,
	NOISE_SMALL, /* One run will do, but the spread counts where there is one. */
	NOISE_LARGE, /* Nothing can be said without a spread. */
};

extern const struct metric_traits {
	const char *name;
	enum noise noise;
	bool needs_calls; /* It is measured only where wallprof sees the allocator's calls. */
	bool is_bytes;
} metrics[METRICS];
extern const char *const side_names[SIDES];

/* One side of a change. */
struct figure {
	bool present;
	struct spread spread;
	double largest;
	/* These sum the squares of how far each run's interval reaches. */
	double below_squared, above_squared;
};

struct change {
	enum row_kind kind;
	enum metric metric;
	char *name; /* a node's path, a name, a counter or a site's function */
	struct figure sides[SIDES];
	bool is_maximum;
	enum noise noise;
	double site_cost_ns;        /* how much the site's calls and first touch changed */
	struct estimate difference; /* of the means; its interval allows for the other rows */
	enum direction trend;
};

/* One side of a comparison. */
struct run_set {
	struct profile *profile; /* the sum of its logs */
	GPtrArray *processes;    /* It owns those in `runs`. */
	GPtrArray *runs;         /* of struct run */
	guint count;             /* of runs, where a merged log counts as one */
	double all_runs;         /* counts those inside merged logs too */
	guint windows, series;   /* how many runs are windows, and how many series they form */
	bool has_ended_workers;  /* Some process came and went within a series. */
	double windows_ns;       /* the length of all those windows */
	bool unmeasured[METRICS];
};

typedef struct comparison {
	GHashTable *changes; /* a set */
	struct run_set sides[SIDES];
	/* The mean length of the base's windows, to which all windows' sums are scaled, or 0. */
	double window_ns;
} Comparison;

GHashTable *change_set_new(void);
/* Returns null if neither side has it. */
struct change *comparison_find(const struct comparison *comparison, enum row_kind kind,
                               enum metric metric, const char *name);
/* Makes it first if there is none. */
struct change *comparison_change(struct comparison *comparison, enum row_kind kind,
                                 enum metric metric, const char *name);

/* Adds one run, whose value is `sum` / `divisor`. The weights of a side have a mean of 1. */
void figure_add(struct figure *figure, struct estimate sum, double divisor, double weight);
/* Returns how far the 95% interval of `upper` - `lower` reaches upwards, from sampling alone. */
double sampling_margin(const struct figure *upper, const struct figure *lower);
double change_mean(const struct change *change, enum side side);
/* Returns new - base, with an interval that misses with the chance `alpha`. */
struct estimate change_difference(const struct change *change, double alpha);
