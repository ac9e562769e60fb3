/* What the interposed system calls do around the real ones. Each takes the address that its call
 * returns to, which tells the allocator's mappings from the program's. None changes errno, starts
 * wallprof or attaches a thread, since an allocator may call them with its locks held. */
#pragma once

#include "mappings/mappings.h"

struct mapping_request {
	const void *caller;
	size_t size;
	int protection, flags, fd; /* These are as for mmap(). */
};

void after_map(struct mapping_request request, uintptr_t address);
void after_remap(const void *caller, uintptr_t address, size_t size, struct ended_mapping old);
struct ended_mapping before_unmap(const void *caller, uintptr_t address, size_t size);
void before_advice(const void *caller, uintptr_t address, size_t size, int advice);
void after_attach(const void *caller, uintptr_t address, int id);
void before_detach(uintptr_t address);
/* The break has moved, or is about to move down. */
void around_break(const void *caller, uintptr_t from, uintptr_t to);
