/* Finds the entry points of a linked allocator among a file's functions. */
#pragma once

#include "advice/linked_allocator.h"
#include "record/plan.h"
#include "symbols/symbol_table.h"

struct entry_point {
	const struct listed_function *function;
	enum sort sort;
};

/* The user's list has items such as `pool_get=malloc` or `je_*_with_usize`. Returns the first item
 * that is not valid as a new string, or null. */
char *bad_named_entry(const char *list);

/* Returns a struct entry_point for each address, and notes in `plan` the allocator's other
 * functions that the host needs. `named` is the user's list, or null. */
GArray *find_entry_points(const struct linked_allocator *allocator, const GArray *functions,
                          const char *named, struct plan *plan);
