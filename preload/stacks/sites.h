/* Finds the site of an allocator call. A site is a call stack under a node, and all threads share
 * it. Where the stack cannot be walked or kept, the site has no frames. */
#pragma once

#include "state/thread.h"

/* Returns null if the record is full. */
struct record_site *sites_find(struct thread *thread, const struct cell *cell, enum site_kind kind);
/* Returns the one site that stands for all of a kind in the parent of a child of fork. */
struct record_site *sites_of_parent(const struct thread *thread, enum site_kind kind);
void sites_after_fork(void);
