/* Walks the calling thread's stack, with libunwind while that is safe and otherwise with libgcc. */
#pragma once

#include "stacks/unwinders.h"

/* Loads libunwind. Only a constructor may do so, since dlopen is not safe inside malloc. */
void walker_load(void);
/* Makes each unwinder's first walk, which needs system calls that later ones do not. */
void walker_warm_up(void);
/* Names the unwinder in the record. */
void walker_record(void);
/* Run this on a side stack. */
uint32_t walk_stack(void **addresses);
