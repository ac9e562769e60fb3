/* Finds the site of an allocator call. A site is a call stack under a node, and all threads share
 * it. Where the stack cannot be walked or kept, the site has no frames. */
#pragma once

#include "state/thread.h"

/* `stack` is the stack pointer of the host's call. Returns null if the record is full. */
struct record_site *sites_find(struct thread *thread, const struct cell *cell, uintptr_t stack);
void sites_after_fork(void);
