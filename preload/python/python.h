/* CPython in the host: its frames in every stack, and its small objects as sites. This header is
 * all that the rest of the library knows of it. docs/python.md gives the method. */
#pragma once

#include <link.h>

/* Takes up a module if it is an interpreter. The thread is busy, and modules are not changing. */
void python_notice_module(const struct link_map *map);
void python_notice_all_modules(void);
/* Repeats in a child's record what its parent could not measure. */
void python_after_fork(void);
