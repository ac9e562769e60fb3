#include "sample/sampler.h"

#include "base/clock.h"
#include "base/config.h"
#include "base/random.h"
#include "store/store.h"

#include <sys/single_threaded.h>

enum { SAMPLES_BEFORE_THINNING = 16, UNTIMED_GAP = 1 << 24 };

/* A rarely used probe finds the branch predictor cold, and reads 10 to 30 ns too much. So from
 * this weight on, the call just before a sample goes through the probe as well. */
enum { WARM_UP_FROM_WEIGHT = 64 };

enum { REVIEW_EVERY = 64 };

/* An interrupt, or a virtual machine's exit to its host, takes a time in this range. It falls into
 * one of some 15,000 cheap samples, and so a stream may set aside one in OUTLIER_EVERY. */
enum { INTERRUPT_FROM_NS = 8000, INTERRUPT_UP_TO_NS = 100000, OUTLIER_EVERY = 4000 };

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
	        .stream = stream, .stratum = stratum, .weight = weight, .timed = stratum != NULL};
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

struct pending_sample sampler_take(struct record_stream *stream, const struct budget *budget,
                                   uint64_t *random)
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
	struct pending_sample sample =
	        close_gap(stream, stream->weight ? stream->weight : 1, GREATER(stream->gap, 1));
	sample.budget = budget;
	/* A geometric gap gives each call the same chance, whatever pattern the calls have. */
	const uint32_t weight = next_weight(budget->level + stream->thinning,
	                                    rise_between(stream->young_since, stream->issued));
	const uint32_t skipped = random_geometric(random, weight);
	stream->weight = weight & ((1 << 28) - 1);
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

/* The calls of the gap so far stay with its weight. A gap has no memory, so cutting it is fair. */
void sampler_restart(struct record_stream *stream)
{
	if (config.mode < MODE_FULL || !stream->weight)
		return;
	const uint32_t left = stream->left > 0 ? (uint32_t)stream->left : 0;
	close_gap(stream, stream->weight,
	          (uint32_t)rise_between(left + stream->warm_up + 1, stream->gap));
	stream->left -= (int32_t)left;
	stream->young_since = __atomic_sub_fetch(&stream->issued, left, __ATOMIC_RELAXED);
	stream->gap = stream->weight = 1;
	stream->warm_up = false;
	stream->thinning = 0;
}

void sampler_set_apart(struct pending_sample *sample)
{
	if (!sample->stratum || !sample->stratum->events)
		return;
	sample->stratum->events--;
	*sample = close_gap(sample->stream, 1, 1);
}

struct stream_sums {
	uint64_t samples, outliers;
	double squares, time, variance;
};

static struct stream_sums sum_strata(const struct record_stream *stream)
{
	struct stream_sums sums = {0};
	STORE_EACH (const struct record_stratum, stratum, stream->strata, next) {
		const double weight =
		        (double)stratum->events / (double)GREATER(stratum->samples, 1);
		sums.samples += stratum->samples;
		sums.outliers += stratum->outliers;
		sums.squares += stratum->weight > 1 ? stratum->squares : 0;
		sums.time += stratum->corrected * weight;
		sums.variance += stratum->squares * weight * (weight - 1);
	}
	return sums;
}

/* A stream's time is known if its error is small beside that time, or beside the thread's. One slow
 * sample raises the error, so a stream that changes its ways is soon dense again. Where the
 * observer gives the allocator's time, samples only have to split it. */
static void review_thinning(struct record_stream *stream, double thread_ns)
{
	const double of_stream = 0.04, of_thread = 0.004;
	/* Threads that wait for cores have to rely on their samples, even under the observer. */
	const bool is_observed = config.observed && __libc_single_threaded;
	const double slack = is_observed ? 2 : 1;
	const uint64_t enough_samples = is_observed ? 500 : 2000;
	const struct stream_sums sums = sum_strata(stream);
	const double allowed = slack * GREATER(of_stream * sums.time,
	                                       of_thread * thread_ns / host_clock.ns_per_tick);
	const bool is_known = !record->window.is_open && sums.samples >= enough_samples &&
	                      sums.variance <= allowed * allowed;
	if (is_known && stream->thinning < MOST_THINNING)
		stream->thinning++;
	else if (!is_known && stream->thinning)
		stream->thinning--;
}

/* A sample that outweighs all of its stream's others would decide the estimate alone. One that is
 * too long for an interrupt is believed, unless it would double the stream's time. */
static bool is_outlier(const struct pending_sample *sample, double ticks)
{
	const double ns = ticks * host_clock.ns_per_tick;
	if (sample->weight < WARM_UP_FROM_WEIGHT || ns < INTERRUPT_FROM_NS)
		return false;
	const struct stream_sums sums = sum_strata(sample->stream);
	if (ns > INTERRUPT_UP_TO_NS && ticks * sample->weight < sums.time)
		return false;
	return ticks * ticks > sums.squares && sums.outliers <= sums.samples / OUTLIER_EVERY;
}

double sampler_record(struct pending_sample *sample, uint64_t ticks, double probe_ticks)
{
	/* The difference keeps its sign, since clamping at zero would bias the sum upwards. */
	const double corrected = (double)ticks - probe_ticks;
	if (is_outlier(sample, corrected)) {
		sample->stratum->outliers++;
		sample->stratum->outlier_ticks += ticks;
		sampler_set_apart(sample);
	}
	struct record_stratum *const stratum = sample->stratum;
	if (!stratum)
		return 0;
	const bool is_surprise = corrected * corrected > stratum->squares / 4;
	stratum->samples++;
	stratum->raw += ticks;
	stratum->corrected += corrected;
	stratum->squares += corrected * corrected;
	stratum->cubes += corrected * corrected * corrected;
	const bool is_review_due =
	        stratum->samples % REVIEW_EVERY == 0 || (is_surprise && sample->stream->thinning);
	if (is_review_due && sample->budget)
		review_thinning(sample->stream, sample->budget->age_ns);
	return corrected;
}
