/* Shows a slow run of a scope as a title, and a tree of the steps within it. */
#pragma once

#include "cli/table.h"

/* Returns a new string, in which the name and the duration stand between the two styles. */
char *spike_title(const struct spike *spike, const char *emphasis, const char *plain);
Table *spike_table(const struct profile *profile, const struct spike *spike);
