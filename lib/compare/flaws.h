/* Finds what keeps one side's figures from standing for a whole run of one program. Most such flaws
 * make a figure read low, so a gate would pass just when something went wrong. */
#pragma once

#include "compare/changes.h"

/* Returns a new string that says why the side's figure for `change` cannot be trusted, or null. */
char *find_flaw(const struct comparison *comparison, enum side side, const struct change *change);
