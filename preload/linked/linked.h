/* Under `wallprof run`, routes the allocators that are linked into the program and its libraries,
 * each at a moment when no thread can be running it. docs/linked.md gives the method. */
#pragma once

#include "linked/detours.h"

/* The first call takes all the modules that the program starts with. A later one takes the module
 * of `caller`, which is about to run its constructors, if it has been opened since. */
void linked_route(const void *caller, const stand_in stand_ins[SORT_COUNT]);
