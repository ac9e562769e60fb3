/* Keeps different functions of one name apart: static functions, overloads, and those of different
 * modules. */
#pragma once

#include "sites/stacks.h"

/* Gives every frame of the stacks its `name` and `qualifier`. */
void tell_namesakes_apart(struct profile *profile, const GPtrArray *stacks);
