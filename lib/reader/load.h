/* Feeds files, directories and standard input to a reader. */
#pragma once

#include "reader/reader.h"

/* `paths` ends with null, and "-" is standard input. Returns an estimated profile, or null. */
struct profile *profile_load(char *const *paths, const struct read_options *options,
                             GError **error);
