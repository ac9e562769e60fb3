/* Runs a command on each candidate allocator, round after round, and gathers the figures. */
#pragma once

#include "tune/candidates.h"

/* One round to warm up comes before those that count. Dies if the baseline cannot be measured. */
void run_trials(char **command, const GPtrArray *candidates, guint rounds);
