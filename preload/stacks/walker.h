/* Walks the stack without frame pointers: by libunwind while that is safe, else by libgcc. */
#pragma once

#include "log/vocabulary.h"

/* Room for wallprof's own frames too. */
enum { WALK_DEPTH = STACK_DEPTH_LIMIT + 8 };

/* Loads libunwind. Only a constructor may: dlopen is not safe inside malloc. */
void walker_load(void);
/* Makes each walker's first walk, which needs system calls that later ones do not. */
void walker_warm_up(void);
/* Notes the walker in the record. */
void walker_record(void);
/* Fills in up to WALK_DEPTH return addresses, innermost first. Run it on a side stack. */
uint32_t walk_stack(void **addresses);

/* Whether an unwind table covers the instruction. */
bool walk_has_table(void *instruction);

/* Between walker.c and walker_libunwind.c. */

/* Returns null, or the reason why it cannot be used. */
const char *libunwind_load(void);
/* Returns the count; 0 if another thread is using it; or -1 with a reason never to use it again. */
int libunwind_walk(void **addresses, const char **reason);
