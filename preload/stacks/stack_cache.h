/* Recognises a stack that was walked before, in a tenth of the time of a walk and with no lock.
 *
 * A cached stack lists the words that decide an unwinder's way through it: return addresses, and
 * the saved frame pointers of frames that may vary in size. Each word that is still the same fixes
 * the place of the next. So a check reads only live frames, and a match is the same stack. */
#pragma once

#include "state/thread.h"

/* `stack` is the stack pointer of the host's call. Returns null if that stack is not known. */
struct record_site *stack_cache_find(const struct cell *cell, uintptr_t stack);
/* Run this on a side stack, after a walk has found the site. */
void stack_cache_add(const struct cell *cell, uintptr_t stack, struct record_site *site);
