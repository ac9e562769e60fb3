/* Races a command on several allocators. Progress goes to standard error.
 *
 * `race` has its aim, its rounds and an empty list of variants. `libraries` holds the struct
 * library of other allocators. Both functions die if the baseline cannot be measured. */
#pragma once

#include "tune/race.h"

struct library {
	char *name, *path;
};

/* Profiles every run, and tries no settings. */
void compare_allocators(char **command, const GPtrArray *libraries, struct race *race);
/* Profiles one run, adds the settings that it points to, and races without wallprof's library.
 * Returns whether it pointed to any. */
bool tune(char **command, const GPtrArray *libraries, struct race *race);
