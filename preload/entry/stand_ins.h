/* The entry points of an allocator that is linked into a module jump to these, by their sorts. */
#pragma once

#include "linked/detours.h"

extern HIDDEN const stand_in stand_ins[SORT_COUNT];
