/* Shares the profile's totals out among its sites: time, requests, bytes, first touch and peaks. */
#pragma once

#include "profile/profile.h"

/* Call this once the totals are estimated. */
void sites_share_out(struct profile *profile);
