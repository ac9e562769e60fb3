/* Which rows of a profile to show, and in what order. */
#pragma once

#include "profile/profile.h"

#define SORT_CHOICES "time|self|allocator|calls|allocations|bytes|name|order"
enum sort {
	SORT_TIME,
	SORT_SELF,
	SORT_ALLOCATOR,
	SORT_CALLS,
	SORT_ALLOCATIONS,
	SORT_BYTES,
	SORT_NAME,
	SORT_ORDER
};

enum { DEFAULT_TOP = 24 };

struct view {
	enum sort sort;
	const char *filter; /* a glob or a substring; null for all */
	guint top;          /* rows in each table; 0 for all */
};

bool view_matches(const char *filter, const char *text);
/* Depth first, the root included. A filter keeps what matches, with its ancestors and descendants.
 * `left_out` may be null. */
GPtrArray *view_nodes(const struct view *view, const struct profile *profile, guint *left_out);
GPtrArray *view_names(const struct view *view, const struct profile *profile);
/* Every spike that was kept, slowest first. */
GPtrArray *view_spikes(const struct view *view, const struct profile *profile);
/* For a name that ends in "hits", if another differs only by ending in "misses". */
bool hit_rate(const GArray *counter_rows, const struct counter *hits, double *rate);
