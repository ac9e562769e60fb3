/* Where the log and the record go. Buffers are RECORD_PATH_BYTES long. */
#pragma once

#include "record/record.h"

/* A name that is taken is tried again with a number in it. */
enum { PATH_ATTEMPTS = 10000 };

/* Resolves WALLPROF_OUT against the present directory, which the host may leave. */
void paths_init(void);
/* Empty when the log goes to stderr. */
void paths_log(char *path, const struct record_identity *identity);
/* Returns 0, or -errno if there is no safe directory. */
long paths_record(char *path, uint32_t attempt);
