/* Finds the site of each cause, what to change there, and what that would gain. */
#pragma once

#include "advice/causes.h"
#include "sites/groups.h"

/* Returns the profile's findings, with their remedies. */
GArray *find_remedies(struct profile *profile);
/* Returns the measure by which sites show where a cause lies. */
enum site_measure measure_of_cause(const struct profile *profile, const struct finding *finding);
/* Returns a new array of the stacks that have that measure. For memory they are one process's. */
GPtrArray *stacks_of_cause(const struct profile *profile, const GPtrArray *stacks,
                           const struct finding *finding);
