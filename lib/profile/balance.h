/* What must hold of every profile's figures, whatever its logs say. */
#pragma once

#include "profile/profile.h"

/* It does nothing unless CHECK_BALANCE is defined, as it is for the tests. */
void assert_balance(const struct profile *profile);
