/* The allocator behind wallprof: the first one after it in the loader's order. Beside it there
 * may be some that are linked into modules, so what is particular to one goes by a call's entry. */
#pragma once

#include "alloc/entries.h"
#include "record/plan.h"

struct linked_code {
	const struct link_map *map;
	bool is_mimalloc;
	void *mallctlnametomib,
	        *mallctlbymib; /* These are null unless it is the program's jemalloc. */
	uint32_t range_count;
	struct plan_range ranges[PLAN_RANGES];
};

extern HIDDEN struct real_allocator {
	entry_function functions[ENTRY_LIMIT]; /* One is null where no module has it. */
	bool is_own[ENTRY_COUNT]; /* The module that defines malloc defines this too. */
	const struct link_map *map;
	bool is_glibc;
	bool is_bypassed;        /* Another malloc comes before wallprof's. */
	const char *bypassed_by; /* This is the file name of a library that has it, or is empty. */
	char name[64];
	/* A linked entry has a sort, and a place in `linked`. Any other has the owner 0. */
	uint8_t sorts[ENTRY_LIMIT], owners[ENTRY_LIMIT];
	uint8_t last_owner;
	struct linked_code linked[RECORD_ALLOCATORS];
} real_allocator;

/* Only a block of glibc's has its header. */
INLINE bool entry_is_glibcs(enum entry entry)
{
	return real_allocator.is_glibc && entry < FIRST_LINKED;
}

INLINE bool entry_is_mimallocs(enum entry entry)
{
	return entry < FIRST_LINKED
	               ? real_allocator.is_own[ENTRY_mi_malloc]
	               : real_allocator.linked[real_allocator.owners[entry]].is_mimalloc;
}

INLINE bool entry_has_sort(enum entry entry, enum sort sort)
{
	return entry >= FIRST_LINKED && real_allocator.sorts[entry] == sort;
}

void real_allocator_add_linked(uint8_t owner, const struct link_map *map, const struct plan *plan);
/* Tells whether a linked allocator maps memory by this code, which lies in `map`. */
bool real_allocator_maps_from(const struct link_map *map, const void *code);

void real_allocator_find(void);
void real_allocator_start_glibc(void);
/* Makes each call count once. It is for a process that is profiled. */
void real_allocator_prepare(void);
