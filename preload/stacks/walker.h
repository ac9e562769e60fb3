/* Walks the calling thread's stack by the modules' unwind tables, so it needs no frame pointers.
 *
 * A walk only reads memory. It makes no system call and takes no lock, so however it ends, it has
 * nothing to undo. It stops at the first frame that no table describes, such as generated code. */
#pragma once

#include "state/thread.h"

/* One frame of a walk. `address` is a return address, or one past an interrupted instruction, so
 * that `address - 1` always lies in the frame's function. */
struct cursor {
	uintptr_t address, stack_pointer, frame_pointer;
};

enum step { STEP_TAKEN, STEP_AT_OUTERMOST, STEP_UNKNOWN };

/* Returns the frame of the function that calls it. */
struct cursor walk_begin(void);
/* Moves to the caller's frame. */
enum step walk_step(struct cursor *cursor);
/* Gives up to WALK_DEPTH return addresses, innermost first, and returns their number. */
uint32_t walk_stack(uintptr_t *addresses);
