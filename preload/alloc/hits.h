/* Samples the allocator's time by the kernel's timer tick. A hit is a call in which a jiffy fired,
 * so hits fall on calls in proportion to their time. docs/estimators.md derives the method. */
#pragma once

#include "alloc/real_allocator.h"
#include "state/thread.h"

/* Takes the reading that is due after a jiffy, and then makes the call. */
word call_in_new_jiffy(word a, word b, word c, word d, enum entry entry);
/* Records the hit on the call that has just given `result`, and returns that. */
word return_after_hit(word result, enum entry entry);

/* These call the real allocator. The first is for a caller that has just looked at the jiffy. */
INLINE word call_in_known_jiffy(word a, word b, word c, word d, enum entry entry)
{
	const word result = real_allocator.functions[entry](a, b, c, d);
	return unlikely(jiffy_has_fired()) ? return_after_hit(result, entry) : result;
}

INLINE word call_watched(word a, word b, word c, word d, enum entry entry)
{
	if (unlikely(jiffy_has_fired()))
		return call_in_new_jiffy(a, b, c, d, entry);
	return call_in_known_jiffy(a, b, c, d, entry);
}

struct hit {
	const struct stretch *stretch; /* The call ended this stretch. */
	double sleep_share;
	enum op op;
	bool is_trim, is_of_sampled_block;
	struct cell *cell;
	struct record_site *site; /* hits_add() sets this. */
	double call_ns;           /* This is the call's time, or the least that it can have been. */
};

/* The thread is busy. */
void hits_add(struct thread *thread, struct hit *hit);
