/* Turns the record files of processes that ended without writing a log into logs. */
#pragma once

#include <stdbool.h>

/* Null stands for the private directory. Returns false if a record was refused. */
bool recover_directory(const char *directory, bool quiet);
