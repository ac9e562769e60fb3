/* Makes the plans by which a host routes the allocators that are linked into one file. */
#pragma once

#include "record/plan.h"

#include <glib.h>

struct plan_options {
	uint64_t run;
	bool is_off;       /* Allocators are only recognised. */
	const char *named; /* These are the user's further entry points, or null. */
};

/* Returns a struct plan for each allocator, or null if the file is not the build that is asked for.
 */
GArray *make_plans(const struct plan_request *request, const struct plan_options *options);
