/* Estimates allocator time by both methods, sampled timing and the kernel's tick, and picks one.
 *
 * The sums of any set of nodes can be added up first, and turned into an estimate afterwards. */
#pragma once

#include "profile/profile.h"

struct allocator_sums {
	struct uncertain sampled, observed, sampled_by_op[OP_LEAF], observed_by_op[OP_LEAF];
	double weighted_ns;
	bool has_gaps; /* Some calls were left to samples. */
};

/* What the profile as a whole says about the two methods. */
struct methods {
	const struct profile *profile;
	bool timed, times_every_call;
	bool ticks_are_fair; /* They found the threads running about as often as they should. */
	double tick_ns;
};

/* Call this once the profile's times are summed. */
struct methods methods_of(const struct profile *profile);

struct allocator_sums allocator_sums_of(const struct methods *methods, const struct costs *costs);
void allocator_sums_add(struct allocator_sums *sum, const struct allocator_sums *term);
struct uncertain allocator_best(const struct methods *methods, const struct allocator_sums *sums);
struct allocator_time allocator_time_of(const struct methods *methods,
                                        const struct allocator_sums *sums);
/* Gives `best` another value, and scales the operations to add up to it. */
void allocator_time_move(struct allocator_time *time, double ns);
