/* The way into and out of a wrapped call. arch.S describes the trampolines that lead here. A frame
 * is known by the place of the call's return address on the stack. */
#pragma once

#include "state/names.h"

/* Returns the thunk to point imports of `target` at, or null if there is no room for another. */
const char *wrap_call_thunk(void *target, const struct name *name, uint64_t limit_us);
