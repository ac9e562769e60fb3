/* The two unwinders that walker.c chooses between. Each fills an array with up to WALK_DEPTH return
 * addresses, innermost first, and needs no frame pointers. */
#pragma once

#include "log/vocabulary.h"

/* The depth leaves room for wallprof's own frames. */
enum { WALK_DEPTH = STACK_DEPTH_LIMIT + 12 };

uint32_t libgcc_walk(void **addresses);
/* Visits frames at any depth, until `visit` returns false. A whole stack ends with a null address.
 */
void libgcc_each_frame(bool (*visit)(void *address, void *context), void *context);
/* Tells whether an unwind table covers the instruction. */
bool libgcc_has_table(void *instruction);

/* Returns null, or the reason why it cannot be used. */
const char *libunwind_load(void);
/* Returns 0 if it cannot walk now. It sets `reason` if it must never be used again. */
uint32_t libunwind_walk(void **addresses, const char **reason);
