/* Estimates first touch, and from it the headline: the allocator's whole cost, as a share of
 * working time. docs/first-touch.md gives the method. */
#pragma once

#include "profile/profile.h"

/* Call this once allocator time is estimated. It fills in the headline and each node's first touch.
 */
void headline_estimate(struct profile *profile);
/* `time` is the weighted first touch of any set of sites. */
struct estimate first_touch_estimate(const struct profile *profile, struct weighted time);
/* Works out the working time, and keeps the time in calls within it. */
void headline_fit_calls(struct profile *profile);
