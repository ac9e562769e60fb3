/* The directories that logs and records lie in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The sorted paths of a directory's entries that are not hidden, or null. */
GPtrArray *list_directory(const char *directory, GError **error);
/* Where records go when WALLPROF_OUT names no directory. Null if it is not the user's own. */
char *private_directory(bool create);
bool is_same_file(const char *a, const char *b);
