/* Says which file a loaded module came from. */
#pragma once

#include <link.h>
#include <sys/stat.h>

/* Returns the name by which it was loaded, which may be relative or no longer true. */
const char *module_given_path(const struct link_map *map);
/* Gives a path that holds outside the process. `path` has room for RECORD_PATH_BYTES. */
void module_path(const struct link_map *map, char *path);
/* Describes the file that is mapped, and never one that has taken its path. Returns 0 or -errno.
 * Two calls must not overlap. */
long module_file_status(const struct link_map *map, const char *path, struct stat *status);
