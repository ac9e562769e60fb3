/* Subtracts an earlier copy of a record from a later one. Objects never move, so each is at the
 * same offset in both, and one that is newer than the earlier copy reads as zeros there. */
#pragma once

#include "record/view.h"

struct difference {
	struct record_view *view;     /* This is the later copy, which is changed. */
	const struct record *earlier; /* It is as large as the later one. */
	uint64_t earlier_ticks;
	bool has_earlier;
	bool was_reset; /* The host has cleared its sums between the two, so only growth is
	                   subtracted. */
};

void take_difference(const struct difference *d);
