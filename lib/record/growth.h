/* Growth is the change in a site's live bytes over the second half of a run.
 *
 * Nobody knows where the middle is until the run ends. So each site keeps its live bytes at eight
 * checkpoints for each doubling of the run's age, back to half of that age. The span from one
 * checkpoint to the next is an epoch. A site fills its checkpoints in when it next changes. */
#pragma once

#include "record/record.h"

/* Call this before a site's live bytes change. An age counts from the start or the last reset. */
void growth_catch_up(struct record_site *site, uint64_t age);
/* Notes that a sample with this variance, which was taken at `age`, is no longer live. */
void growth_note_free(struct record_site *site, uint64_t age, double variance);
struct weighted growth_of(const struct record_site *site, uint64_t age);
/* Returns the change over the last two epochs, which are an eighth to a third of the run. */
double recent_growth_of(const struct record_site *site, uint64_t age);
