/* Decides where the log and the record go, from WALLPROF_OUT and TMPDIR. Every path that is
 * filled in here has room for RECORD_PATH_BYTES. */
#pragma once

#include "record/record.h"

/* A name that is taken is tried again with a number in it, this many times. */
enum { PATH_ATTEMPTS = 10000 };

/* Resolves WALLPROF_OUT against the present directory, which the host may leave. */
void paths_init(void);
/* The path is empty when the log goes to stderr. */
void paths_log(char *path, const struct record_identity *identity);
/* Returns 0, or -errno if there is no safe directory. */
long paths_record(char *path, uint32_t attempt);
