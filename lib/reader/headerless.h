/* The adapter for headerless logs, which programs with profiling of their own print. Nothing else
 * knows their form, which docs/log-format.md describes.
 *
 * Their lines become ordinary ones, which are appended to `lines` as struct log_line. Such a log
 * does not say how its buckets nest, so that is settled in a last pass over the profile. */
#pragma once

#include "profile/profile.h"
#include "reader/parse.h"

/* Returns false if the line is ordinary already. */
bool headerless_convert(const struct log_line *line, GArray *lines);
/* Takes a line that is not in the schema. `perf` collects counters until the end of the input.
 * Returns null, or a new string that says what is wrong with the line. */
char *headerless_read(char *text, GHashTable *perf, GArray *lines);
/* `is_whole_run` says that the input had no header at all. */
void headerless_end(GHashTable *perf, bool is_whole_run, GArray *lines);
/* Does profile_estimate(), and allows for what any headerless rows leave open. */
void headerless_estimate(struct profile *profile);
