/* Tunes the allocator for a command: profiles it once, makes the variants that the profile points
 * to, and races them without wallprof's library. Progress goes to standard error. */
#pragma once

#include "tune/race.h"

struct library {
	char *name, *path;
};

/* `race` has its aim, its rounds and an empty list of variants. `libraries` holds the struct
 * library of other allocators. Returns whether the profile pointed to any setting. Dies if the
 * baseline cannot be measured. */
bool tune(char **command, const GPtrArray *libraries, struct race *race);
