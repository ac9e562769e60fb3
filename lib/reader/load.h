/* Feeds files, directories, records and standard input to a reader. A file may be gzipped. */
#pragma once

#include "reader/reader.h"

/* `paths` ends with null, and "-" is standard input. Returns null on an error. */
struct profile *profile_load(char *const *paths, struct read_options options, GError **error);
/* Does the same, but leaves the reader for the caller to finish. */
bool reader_load(struct reader *reader, char *const *paths, struct read_options options,
                 GError **error);
