/* Compares two sides' call sites by function, since lines and offsets move between builds. */
#pragma once

#include "compare/changes.h"

/* Both sides must have been read. */
void add_site_changes(struct comparison *comparison);
