/* Turns the record files of processes that ended without writing a log into logs. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Null stands for the private directories. Returns false if a record was refused. */
bool recover_directory(const char *directory);
/* Does the same in silence for `wallprof run`, which may fetch that run's records from other users.
 Returns whether it wrote the log of a process that was killed. */
bool recover_run(const char *directory, uint64_t run);
/* Removes these records of ended processes, once those that can be read are logs in `directory`.
 * Returns whether there was such a one. */
bool salvage_records(const GPtrArray *paths, const char *directory);
