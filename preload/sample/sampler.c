#include "sample/sampler.h"

#include "base/config.h"
#include "base/random.h"
#include "sample/budget.h"
#include "store/store.h"

/* A weight stays under the calls so far divided by one of these. Leaves need more samples than the
 * allocator's calls do, since those have hits as well. */
enum { FEWEST_SAMPLES = 16, CALL_SAMPLES = 128, LEAF_SAMPLES = 4096 };
enum { STEADY_WEIGHT = 1 << 14, LARGEST_WEIGHT = 1 << 24 };

/* A young stream is sampled densely, so that a rare leaf or a short program gets an estimate. */
static uint32_t next_weight(enum op op, uint64_t calls)
{
	if (config.mode == MODE_FULL)
		return 1;
	const uint64_t usual = calls / (op == OP_LEAF ? LEAF_SAMPLES : CALL_SAMPLES) + 1;
	const uint64_t wanted =
	        config.period ? LARGEST_WEIGHT : LESSER(usual, STEADY_WEIGHT) << budget_level();
	const uint64_t most = LESSER(LESSER(wanted, calls / FEWEST_SAMPLES), LARGEST_WEIGHT);
	uint32_t weight = 1;
	while (4 * weight <= most)
		weight *= 4;
	return config.period ? LESSER(weight, config.period) : weight;
}

static struct record_stratum *stratum_of(struct record_stream *stream, uint32_t weight)
{
	STORE_EACH (struct record_stratum, stratum, stream->strata, next)
		if (stratum->weight == weight)
			return stratum;
	struct record_stratum *stratum = store_take(sizeof *stratum);
	if (stratum) {
		stratum->weight = weight;
		store_push(&stream->strata, stratum, &stratum->next);
	}
	return stratum;
}

static struct pending_sample close_gap(struct record_stream *stream, uint32_t weight,
                                       uint32_t calls)
{
	struct record_stratum *stratum = stratum_of(stream, weight);
	if (stratum)
		stratum->events += calls;
	return (struct pending_sample){.stratum = stratum, .weight = weight};
}

/* Counts the present call, and lets the fast path take `skipped` more. */
static void issue(struct record_stream *stream, uint32_t skipped)
{
	stream->left += (int32_t)skipped;
	__atomic_fetch_add(&stream->issued, (uint64_t)skipped + 1, __ATOMIC_RELAXED);
}

struct pending_sample sampler_take(struct record_stream *stream, enum op op, uint64_t *random)
{
	if (config.mode < MODE_FULL) {
		issue(stream, LARGEST_WEIGHT);
		return (struct pending_sample){0};
	}
	/* A new stream is all zeros, and its first call is a gap of one. */
	const struct pending_sample sample =
	        close_gap(stream, stream->weight ? stream->weight : 1, GREATER(stream->gap, 1));
	/* A geometric gap gives each call the same chance, whatever pattern the calls have. */
	const uint32_t weight = next_weight(op, rise_between(stream->young_since, stream->issued));
	const uint32_t skipped = random_geometric(random, weight);
	stream->weight = weight;
	stream->gap = skipped + 1;
	issue(stream, skipped);
	return sample;
}

struct pending_sample sampler_take_certain(struct record_stream *stream)
{
	issue(stream, 0);
	return config.mode < MODE_FULL ? (struct pending_sample){0} : close_gap(stream, 1, 1);
}

/* The calls of the gap so far stay with its weight. A gap has no memory, so cutting it is fair. */
void sampler_restart(struct record_stream *stream)
{
	if (config.mode < MODE_FULL || !stream->weight)
		return;
	const uint32_t left = stream->left > 0 ? (uint32_t)stream->left : 0;
	close_gap(stream, stream->weight, (uint32_t)rise_between(left + 1, stream->gap));
	stream->left -= (int32_t)left;
	stream->young_since = __atomic_sub_fetch(&stream->issued, left, __ATOMIC_RELAXED);
	stream->gap = stream->weight = 1;
}

double sampler_record(struct record_stratum *stratum, uint64_t ticks, double probe_ticks)
{
	/* The difference keeps its sign, since clamping at zero would bias the sum upwards. */
	const double corrected = (double)ticks - probe_ticks;
	stratum->samples++;
	stratum->raw += ticks;
	stratum->corrected += corrected;
	stratum->squares += corrected * corrected;
	stratum->cubes += corrected * corrected * corrected;
	return corrected;
}
