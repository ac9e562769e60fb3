/* Turns the weighted sums of a site, or of a group of sites, into figures with intervals. */
#pragma once

#include "profile/profile.h"

struct estimate site_estimate(const struct profile *profile, const struct weighted *measures,
                              enum site_measure measure);
