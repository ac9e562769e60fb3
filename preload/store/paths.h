/* Decides where the log and the record go, from WALLPROF_OUT and TMPDIR. Every path that is
 * filled in here has room for RECORD_PATH_BYTES. */
#pragma once

#include "log/writer.h"
#include "record/record.h"

/* A name that is taken is tried again with a number in it, this many times. */
enum { PATH_ATTEMPTS = 10000 };

/* Resolves WALLPROF_OUT against the present directory, which the host may leave. */
void paths_init(void);
/* The path is empty when the log goes to stderr. */
void paths_log(char *path, const struct record_identity *identity);
bool paths_log_is_forbidden(void);

/* A record goes to the first of these places that can take it: the log's directory if one was
 * named, and then the user's own directory under TMPDIR and under each of SPARE_DIRECTORIES. */
enum { RECORD_PLACES = 4 };
/* Returns 0, or -errno if the place has no safe directory. */
long paths_record(char *path, uint32_t place, uint32_t attempt);
void paths_put_record_name(struct writer *out, uint32_t pid, uint32_t attempt);
