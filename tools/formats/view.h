/* A view chooses which rows of a profile to show, and in what order, for text and JSON alike. The
 * caller frees the arrays that are returned, and the profile keeps what they point to. */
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
	char **logs;        /* what the commands in advice read; may be null */
};

struct counter_row {
	struct counter counter;
	double hit_rate; /* of a name that ends in "hits" and has a "misses" to match, or NaN */
};

bool view_matches(const char *filter, const char *text);
/* Lists nodes depth first, from the root. A filter keeps what matches, with its ancestors and
 * descendants. `left_out` may be null. */
GPtrArray *view_nodes(const struct view *view, const struct profile *profile, guint *left_out);
GPtrArray *view_names(const struct view *view, const struct profile *profile);
/* These two apply only the filter. Spikes come slowest first, and counters by name and key. */
GPtrArray *view_spikes(const struct view *view, const struct profile *profile);
GArray *view_counters(const struct view *view, const struct profile *profile);
