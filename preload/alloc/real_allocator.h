/* The allocator behind wallprof: the first one after it in the loader's order. */
#pragma once

#include "alloc/entries.h"

extern HIDDEN struct real_allocator {
	entry_function functions[ENTRY_COUNT]; /* One is null where no module has it. */
	bool is_own[ENTRY_COUNT]; /* The module that defines malloc defines this too. */
	const struct link_map *map;
	bool is_glibc;
	bool is_bypassed;        /* Another malloc comes before wallprof's. */
	const char *bypassed_by; /* This is the file name of a library that has it, or is empty. */
	char name[64];
} real_allocator;

void real_allocator_find(void);
/* Makes each call count once. It is for a process that is profiled. */
void real_allocator_prepare(void);
