/* Feeds a file's lines to a reader. The file may be gzipped, and runs of NUL bytes are skipped. */
#pragma once

#include "reader/reader.h"

/* A file that is not a log is passed over in a directory, but a failure is always an error. */
enum outcome { READ, NOT_A_LOG, FAILED };
#define REFUSE(outcome, ...) ((void)FAIL(__VA_ARGS__), outcome)

struct text_file {
	const char *path;        /* "-" is standard input. */
	bool must_look_like_log; /* It has to start with a record. */
	bool is_continued;       /* A log that is open at its end goes on in the next file. */
};

struct feeder;

struct feeder *feeder_new(struct reader *reader);
void feeder_free(struct feeder *feeder);
enum outcome feed_file(struct feeder *feeder, struct text_file file, GError **error);
