/* Lists and compares the directories that logs and records lie in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the sorted paths of a directory's entries that are not hidden, or null. */
GPtrArray *list_directory(const char *directory, GError **error);
/* Records go here when WALLPROF_OUT names no directory. Returns null if it is not the user's own.
 */
char *private_directory(bool create);
bool is_same_file(const char *a, const char *b);
