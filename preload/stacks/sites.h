/* Finds the site of an allocator call. A site is a call stack under a node, and all threads share
 * it. Where the stack cannot be walked or kept, the site has no frames. */
#pragma once

#include "state/thread.h"

/* Does what walk_stack() does, but may put stand-ins from modules_named_frame() among the
 * addresses. That is how an interpreter gets its own frames into every stack. Its lines make
 * for a great many stacks, so `room` shrinks before the table of sites can fill. */
typedef uint32_t stack_walker(uintptr_t *addresses, uint32_t room);
void sites_walk_with(stack_walker *walker);

/* Returns null if the record is full. */
struct record_site *sites_find(struct thread *thread, const struct cell *cell, enum site_kind kind);
/* Returns the one site that stands for all of a kind in the parent of a child of fork. */
struct record_site *sites_of_parent(const struct thread *thread, enum site_kind kind);
void sites_after_fork(void);
