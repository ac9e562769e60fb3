/* Turns the record files of processes that ended without writing a log into logs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Null stands for the private directories. Returns false if a record was refused. */
bool recover_directory(const char *directory);
/* Does the same in silence for `wallprof run`, which may fetch that run's records from other users.
 */
void recover_run(const char *directory, uint64_t run);
