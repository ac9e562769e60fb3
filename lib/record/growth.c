#include "record/growth.h"

enum { BUCKETS_PER_EPOCH = OCTAVE_BUCKETS / CHECKPOINTS_PER_OCTAVE };

static uint32_t epoch_at(uint64_t age)
{
	return histogram_bucket(age) / BUCKETS_PER_EPOCH;
}

static double start_of(uint32_t epoch)
{
	return (double)histogram_floor(epoch * BUCKETS_PER_EPOCH);
}

static uint32_t oldest_kept(uint32_t epoch)
{
	return (uint32_t)rise_between(CHECKPOINTS_PER_OCTAVE, epoch);
}

/* A sample that is live at both ends of a span adds no error to the change. So a checkpoint starts
 * by cancelling the variance of all that are live, and a free puts that sample's share back. */
void growth_catch_up(struct record_site *site, uint64_t age)
{
	const struct weighted live = site->measures[SITE_LIVE];
	const uint32_t now = epoch_at(age);
	for (uint32_t epoch = GREATER(site->epoch + 1U, oldest_kept(now)); epoch <= now; epoch++)
		site->checkpoints[epoch % SITE_CHECKPOINTS] = (struct checkpoint){
		        .live = (float)live.sum, .variance = (float)-live.variance};
	site->epoch = (uint16_t)GREATER(now, site->epoch);
}

/* The free also takes the variance out of SITE_LIVE, which is why it is added twice. */
void growth_note_free(struct record_site *site, uint64_t age, double variance)
{
	for (uint32_t epoch = GREATER(epoch_at(age) + 1, oldest_kept(site->epoch));
	     epoch <= site->epoch; epoch++)
		site->checkpoints[epoch % SITE_CHECKPOINTS].variance += (float)(2 * variance);
}

static struct weighted change_since(const struct record_site *site, uint32_t epoch)
{
	const struct weighted live = site->measures[SITE_LIVE];
	const struct checkpoint then = site->checkpoints[epoch % SITE_CHECKPOINTS];
	if (epoch > site->epoch)
		return (struct weighted){0};
	return (struct weighted){.sum = (float)live.sum - then.live,
	                         .variance = (float)live.variance + then.variance};
}

/* The middle of the run lies between the two oldest checkpoints. */
struct weighted growth_of(const struct record_site *site, uint64_t age)
{
	const uint32_t epoch = oldest_kept(epoch_at(age));
	const struct weighted longer = change_since(site, epoch);
	const struct weighted shorter = change_since(site, epoch + 1);
	const double step = shorter.sum - longer.sum;
	const double place =
	        ((double)age / 2 - start_of(epoch)) / (start_of(epoch + 1) - start_of(epoch));
	return (struct weighted){.sum = longer.sum + place * step,
	                         .variance = GREATER(longer.variance, shorter.variance) +
	                                     place * (1 - place) * step * step};
}

double recent_growth_of(const struct record_site *site, uint64_t age)
{
	return change_since(site, (uint32_t)rise_between(2, epoch_at(age))).sum;
}
