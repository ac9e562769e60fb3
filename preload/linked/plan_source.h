/* Asks the launcher for the plans of a module. It takes a descriptor for that long. */
#pragma once

#include "record/plan.h"

#include <link.h>

/* Calls `take` for each allocator in the module. Returns false if there was no whole answer. It
 * needs a large stack, and two calls must not overlap. */
bool plans_fetch(const struct link_map *map,
                 void (*take)(const struct link_map *map, const struct plan *plan));
