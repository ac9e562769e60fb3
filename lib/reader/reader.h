/* Reads the lines of logs into a profile.
 *
 * The lines of a process image run from wall.process to wall.end. An image's final log counts once,
 * however often it is given. A snapshot is set aside until all inputs are read, and counts only if
 * nothing later from the same image has turned up. So is a window. Logs may be interleaved: a
 * header suspends the current log, and wall.resume goes back to one. */
#pragma once

#include "reader/ledger.h"
#include "reader/sink.h"

struct reader;

struct reader *reader_new(struct read_options options);
struct profile *reader_profile(struct reader *reader);
/* Gives away the snapshots that nothing has superseded. They are then left out of the profile. */
typedef void snapshot_taker(const struct snapshot *snapshot, const GString *text, void *context);
void reader_take_snapshots(struct reader *reader, snapshot_taker *take, void *context);
/* Frees the reader, and returns the profile. */
struct profile *reader_finish(struct reader *reader);

/* Estimates a profile that was read raw. */
void profile_finish(struct profile *profile);

/* Each input is begun, fed line by line, and ended. `text` is terminated and may be changed.
 * `whole` is false if the input ended before the line did. */
void reader_begin(struct reader *reader, const char *input_name);
bool reader_line(struct reader *reader, char *text, bool whole, GError **error);
void reader_end(struct reader *reader);
/* Does all three for a log in memory. */
bool reader_text(struct reader *reader, const char *input_name, const GString *log, GError **error);

/* Tells whether a log has begun and not yet ended. */
bool reader_is_in_log(const struct reader *reader);
/* The input goes on in another file. */
void reader_continue(struct reader *reader, const char *input_name);
/* Something in the input could not be read. That is worth a warning only within a log. */
void reader_note_gap(struct reader *reader, const char *cause);
/* Returns how many records all inputs have held so far. */
uint64_t reader_records(const struct reader *reader);
