/* Finds an allocator that is linked into a program under names of its own, as Rust's jemalloc is.
 * Calls to it never reach wallprof, so the profile would show a program that hardly allocates. */
#pragma once

#include "profile/profile.h"

/* Adds a blind spot if the main process's program is on this host, and holds such an allocator. */
void note_linked_allocator(struct profile *profile);
