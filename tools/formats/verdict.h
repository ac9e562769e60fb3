/* The verdict is a profile's first screen: what the allocator cost, where, the likely cause, and
 * what to run next. It takes at most 24 lines of 80 columns, and explains the words that it uses.
 */
#pragma once

#include "formats/advice.h"

#include <stdio.h>

void print_verdict(struct profile *profile, const struct subject *subject, FILE *out);
/* Returns the killed or crashed process that the verdict opens with, or null. */
const struct footprint *notable_death(const struct profile *profile);
