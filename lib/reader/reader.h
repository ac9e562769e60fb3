/* Reads the lines of logs into a profile.
 *
 * The lines of a process image run from wall.process to wall.end. An image's final log counts once,
 * however often it is given. A snapshot is set aside until all inputs are read, and counts only if
 * nothing later from the same image has turned up. */
#pragma once

#include "reader/rows.h"

struct reader;

struct reader *reader_new(struct read_options options);
struct profile *reader_profile(struct reader *reader);
/* Frees the reader, and returns the profile. */
struct profile *reader_finish(struct reader *reader);

/* Estimates a profile that was read raw. */
void profile_finish(struct profile *profile);

/* Each input is begun, fed line by line, and ended. `text` is terminated and may be changed.
 * `whole` is false if the input ended before the line did. */
void reader_begin(struct reader *reader, const char *input_name);
bool reader_line(struct reader *reader, char *text, bool whole, GError **error);
/* Returns how many records the input held. */
uint64_t reader_end(struct reader *reader);
/* Does all three for a log in memory. */
bool reader_text(struct reader *reader, const char *input_name, const GString *log, GError **error);
