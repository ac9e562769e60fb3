/* Decides which calls of a stream to time, and keeps their sums. docs/estimators.md derives it.
 *
 * The fast path counts a stream down. The call that finds it at zero comes here, is timed, and
 * starts a new gap of random length. The mean gap is the sample's weight, and the samples of one
 * weight are summed in a stratum. The weight grows with the calls so far, and with the budget's
 * level. */
#pragma once

#include "base/arch.h"

/* A call that has been chosen for timing, and stands for `weight` calls. */
struct pending_sample {
	struct record_stratum *stratum; /* It is null if the call is not timed after all. */
	uint32_t weight;
};

/* This is the fast path of a request. Returns false, having counted nothing, if more is due. */
INLINE bool sampler_count_request(struct record_counts *counts, enum op op, size_t size)
{
	if (unlikely(size >= counts->fast_limit))
		return false;
	if (likely(!arch_count_down(&counts->streams[op].left))) {
		if (likely(!arch_count_down_by(&counts->bytes_left, size)))
			return true;
		counts->bytes_left += (int64_t)size;
	}
	counts->streams[op].left++;
	return false;
}

/* Counts the call that ends a stream's gap, and draws the next gap. */
struct pending_sample sampler_take(struct record_stream *stream, enum op op, uint64_t *random);
/* Counts a call that is timed for certain, outside the gaps. */
struct pending_sample sampler_take_certain(struct record_stream *stream);
/* Ends the present gap, and samples the stream as densely as a new one. */
void sampler_restart(struct record_stream *stream);
/* Adds a measured time, less that of the empty probe, to the stratum. Returns that difference. */
double sampler_record(struct record_stratum *stratum, uint64_t ticks, double probe_ticks);
