/* A profile as a list of stacks with their own values: what flame graphs and pprof take. */
#pragma once

#include "analysis/stacks.h"

#define FLAME_CHOICES "time|allocator|allocations|bytes"
enum flame_value { FLAME_TIME, FLAME_ALLOCATOR, FLAME_ALLOCATIONS, FLAME_BYTES, FLAME_VALUES };

struct flame {
	GArray *frames; /* of struct symbol, outermost first */
	uint64_t values[FLAME_VALUES];
};

/* The tree of nodes. The allocator and the profiler are frames, so times sum to the threads' time.
 */
GPtrArray *flames_of_nodes(const struct profile *profile);
/* The sampled call stacks, under their nodes. Their time is the allocator's. */
GPtrArray *flames_of_stacks(const GPtrArray *stacks);
