/* Lists and compares the directories that logs and records lie in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the sorted paths of a directory's entries that are not hidden, or null. */
GPtrArray *list_directory(const char *directory, GError **error);
/* Returns the user's own directory under TMPDIR or a spare place, which it makes if need be.
 * Returns null if there can be none. */
char *private_directory(void);
/* Returns the paths of the records in the private directories of this user, or of every user. */
GPtrArray *list_private_records(bool of_every_user);
bool is_same_file(const char *a, const char *b);
