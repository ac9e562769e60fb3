/* Finds allocation wrappers: functions such as xmalloc, which only pass on their callers' requests.
 * Some are known by place or by name. Others are recognised by how their callers use them. */
#pragma once

#include "sites/stacks.h"

/* Moves the call site of each stack outwards, past its wrappers. */
void skip_wrappers(const GPtrArray *stacks);
/* Tells whether the frame is in a standard library, or in a well-known wrapper. */
bool is_known_wrapper(const struct named_frame *frame);
/* Tells whether a file name is that of libc, the C++ library or the loader. */
bool is_runtime_module(const char *name);
