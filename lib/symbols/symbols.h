/* Names addresses, from a log's own symbols or else from the binaries. The names that are found are
 * kept in the profile. */
#pragma once

#include "profile/profile.h"

/* Returns the frames at a return address, innermost first, as an array of struct symbol, or null if
 * nothing is known of it. A binary that is missing, or only partly readable, adds a warning. */
const GArray *symbolize(struct profile *profile, struct address address);
/* Returns the name of the function that starts at the address, or null. */
const char *symbolize_function(struct profile *profile, struct address address);
/* Returns a new sentence of at most 76 columns that says how to get a module's names and lines, or
 * null if nothing would help. */
char *debug_data_hint(const struct module *module);
