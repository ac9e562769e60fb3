/* Estimates allocator time by both methods, sampled timing and the observer, and picks the better.
 *
 * The sums of any set of nodes can be added up first, and turned into an estimate afterwards. */
#pragma once

#include "profile/profile.h"

struct allocator_sums {
	struct uncertain sampled, observed, by_op[OP_LEAF];
	/* These two make the observer's figure: its own where it is trusted, and samples for the
	 * rest. */
	struct uncertain trusted, untrusted;
	double untimed_calls, weighted_ns;
	bool has_gaps; /* Some calls were left to samples. */
};

/* What the profile as a whole says about the two methods. */
struct methods {
	const struct profile *profile;
	bool timed, times_every_call;
	bool contended;
	double contended_ns;
};

/* Call this once the profile's times are summed. */
struct methods methods_of(const struct profile *profile);
/* Returns the part of the time that threads could have run in which they waited for a CPU. */
double waiting_share(const struct log_thread *observation);
#define CROWDED_SHARE 0.2
enum trust trust_in(const struct log_thread *thread);

struct allocator_sums allocator_sums_of(const struct methods *methods, const struct costs *costs);
void allocator_sums_add(struct allocator_sums *sum, const struct allocator_sums *term);
struct uncertain allocator_best(const struct allocator_sums *sums);
struct allocator_time allocator_time_of(const struct methods *methods,
                                        const struct allocator_sums *sums);
