/* Finds installed allocators by asking the dynamic loader, which knows where its libraries are,
 * and tells from a profile whether one took effect. */
#pragma once

#include "profile/profile.h"

/* `name` is an allocator's name, a soname or a path. Returns the library's path, an empty string
 * for glibc, or null if there is none. */
char *find_allocator(const char *name);

/* These return null if all is well, and accept a null profile. The busiest process decides. */
const char *why_not_replaceable(const struct profile *profile);
/* `profile` is of a run with the library at `path`, and `own` names the allocator without it. */
const char *why_not_in_use(const struct profile *profile, const char *path, const char *own);
