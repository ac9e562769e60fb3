/* Recognises the blocks that the C and C++ runtimes allocate for themselves and keep until exit:
 * stdio's buffers, locale data, the loader's tables, the pool for exceptions. Blocks that they hand
 * to the program, as strdup does, are the program's. */
#pragma once

#include "sites/stacks.h"

bool is_kept_by_runtime(const struct profile *profile, const struct stack *stack);
