/* Shares each node's allocator time out among its sites, by the method that gave the node's. */
#pragma once

#include "profile/profile.h"

/* Fills in SITE_TIME. Call this once the nodes are estimated. */
void site_times_estimate(struct profile *profile);
