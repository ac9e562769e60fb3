/* Turns leftover records into logs. */
#pragma once

#include <stdbool.h>

/* Null is the private directory. Returns false if a record was refused. */
bool recover_directory(const char *directory, bool quiet);
