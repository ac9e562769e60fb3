/* Says which file a loaded module came from. */
#pragma once

#include <link.h>

/* Returns the name by which it was loaded, which may be relative or no longer true. */
const char *module_given_path(const struct link_map *map);
/* Gives a path that holds outside the process. `path` has room for RECORD_PATH_BYTES. */
void module_path(const struct link_map *map, char *path);
