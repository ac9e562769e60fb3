/* Walks a stack that may hold Python frames. Only a thread changes its own chain of frames, so the
 * walk is safe whether or not it holds the interpreter's lock. */
#pragma once

#include <stdint.h>

/* This is a stack_walker: see stacks/sites.h. */
uint32_t frames_walk(uintptr_t *frames, uint32_t room);
