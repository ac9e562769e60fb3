/* Measures what scopes and leaves cost, so that the summary can take it out. The real hooks are run
 * as a stand-in thread, which is in no list and so in no log. */
#pragma once

#include "scopes/public_types.h"

/* Only the first call measures, and a program without hooks never makes it. */
void hook_costs_measure(const struct wallprof_hooks_ *hooks);
/* The machine's speed drifts, so the end of the run counts for half. */
void hook_costs_measure_again(void);
