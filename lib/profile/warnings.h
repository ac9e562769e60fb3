/* Adds the warnings that follow from a whole estimated profile, and not from any one line. */
#pragma once

#include "profile/profile.h"

void profile_add_warnings(struct profile *profile);
