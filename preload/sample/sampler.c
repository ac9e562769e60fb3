#include "sample/sampler.h"

#include "base/config.h"
#include "base/random.h"
#include "store/store.h"

enum { SAMPLES_BEFORE_THINNING = 16, UNTIMED_GAP = 1 << 24 };

/* A rarely used probe finds the branch predictor cold, and reads 10 to 30 ns too much. So from
 * this weight on, the call just before a sample goes through the probe as well. */
enum { WARM_UP_FROM_WEIGHT = 64 };

/* A young stream is sampled densely, so that a rare leaf or a short program gets an estimate. */
static uint32_t next_weight(uint32_t level, uint64_t calls)
{
	if (config.mode == MODE_FULL)
		return 1;
	const uint32_t wanted = config.period ? config.period : 1U << level;
	uint32_t weight = 1;
	while (weight < wanted && (uint64_t)weight * 4 * SAMPLES_BEFORE_THINNING <= calls)
		weight *= 4;
	return LESSER(weight, wanted);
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
	return (struct pending_sample){
	        .stratum = stratum, .weight = weight, .timed = stratum != NULL};
}

/* Counts the present call, and lets the fast path take `skipped` more. */
static void issue(struct record_stream *stream, uint32_t skipped)
{
	stream->left += (int32_t)skipped;
	__atomic_fetch_add(&stream->issued, (uint64_t)skipped + 1, __ATOMIC_RELAXED);
}

void sampler_count_warm_up(struct record_stream *stream)
{
	stream->warm_up = false;
	issue(stream, 0);
}

struct pending_sample sampler_take(struct record_stream *stream, uint32_t level, uint64_t *random)
{
	if (config.mode < MODE_FULL) {
		issue(stream, UNTIMED_GAP);
		return (struct pending_sample){0};
	}
	if (stream->warm_up) {
		sampler_count_warm_up(stream);
		return (struct pending_sample){.weight = stream->weight, .timed = true};
	}
	/* A new stream is all zeros, and its first call is a gap of one. */
	const struct pending_sample sample =
	        close_gap(stream, stream->weight ? stream->weight : 1, GREATER(stream->gap, 1));
	/* A geometric gap gives each call the same chance, whatever pattern the calls have. */
	const uint32_t weight = next_weight(level, stream->issued);
	const uint32_t skipped = random_geometric(random, weight);
	stream->weight = weight & INT32_MAX;
	stream->warm_up = weight >= WARM_UP_FROM_WEIGHT && skipped;
	stream->gap = skipped + 1;
	issue(stream, stream->warm_up ? skipped - 1 : skipped);
	return sample;
}

struct pending_sample sampler_take_certain(struct record_stream *stream)
{
	issue(stream, 0);
	return config.mode < MODE_FULL ? (struct pending_sample){0} : close_gap(stream, 1, 1);
}

void sampler_set_apart(struct record_stream *stream, struct pending_sample *sample)
{
	if (!sample->stratum || !sample->stratum->events)
		return;
	sample->stratum->events--;
	*sample = close_gap(stream, 1, 1);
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
