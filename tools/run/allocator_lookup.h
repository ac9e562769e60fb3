/* Finds installed allocators by asking the dynamic loader, which knows where its libraries are. */
#pragma once

/* `name` is an allocator's name, a soname or a path. Returns the library's path, an empty string
 * for glibc, or null if there is none. */
char *find_allocator(const char *name);
