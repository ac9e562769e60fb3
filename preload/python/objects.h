/* Samples the small objects in CPython's pools, which never reach malloc, through the hooks of its
 * allocator. The arenas that hold the pools become regions, so that no byte has two owners. */
#pragma once

#include <link.h>

/* Sets the hooks if the interpreter has yet to start, and otherwise warns. */
void objects_follow(const struct link_map *map);
void objects_after_fork(void);
