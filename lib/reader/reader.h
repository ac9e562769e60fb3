/* Reads logs into a profile. */
#pragma once

#include "profile/profile.h"

enum split { SPLIT_NONE, SPLIT_PROCESS, SPLIT_THREAD };

struct read_options {
	enum split split; /* also keep a part for each */
	bool events;      /* keep the trace, which is not bounded by distinct rows */
	bool lenient;     /* named files are treated like those found in a directory */
	/* With SPLIT_PROCESS: sees each finished part, which is then dropped. */
	void (*take_part)(struct profile *part, void *context);
	void *context;
	/* Names an instrumented function, or returns null. */
	const char *(*name_function)(struct profile *profile, struct address address);
	void (*progress)(size_t done, size_t count);
};

struct reader;

struct reader *reader_new(const struct read_options *options);
/* Each input is begun, fed in lines and ended. `line` may be changed, is terminated, and has 8
 * readable bytes after that. `whole` is false if the input ended before the line did. */
void reader_begin(struct reader *reader, const char *input_name);
bool reader_line(struct reader *reader, char *line, size_t length, bool whole, GError **error);
/* Returns how many records the input held. */
uint64_t reader_end(struct reader *reader);
/* Begins, feeds and ends. */
bool reader_text(struct reader *reader, const char *input_name, const char *text, size_t size,
                 GError **error);
struct profile *reader_profile(struct reader *reader);
/* Frees the reader and returns the profile, estimated. */
struct profile *reader_finish(struct reader *reader);
