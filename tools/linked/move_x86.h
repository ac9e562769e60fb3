/* Moves the first instructions of an x86-64 function out of the way of a jump. */
#pragma once

#include "record/plan.h"
#include "symbols/symbol_table.h"

/* Fills in all of `entry` but its sort. `functions` are those of the file. Returns null, or why the
 * function has to be left alone, as the end of a sentence about it. */
const char *move_start(Elf *elf, const GArray *functions, const struct listed_function *function,
                       struct plan_entry *entry);
