/* The start and end of all that follows memory: at the start, across a fork, and for each log. */
#pragma once

#include "memory/ranges.h"
#include "state/thread.h"

/* What a child of fork takes over from its parent. */
struct inherited_memory {
	struct weighted resident[SITE_KINDS];
	double live, mapped_blocks;
	struct ranges extents;
};

void memory_init(void);
void memory_begin_record(void);
/* Checks the pages that have been touched of late, so that a child inherits their owners. */
void memory_before_fork(void);
/* A child calls the first while it still has its parent's record, and the second with its own. */
struct inherited_memory memory_before_new_record(void);
void memory_inherit(struct thread *thread, struct inherited_memory *memory);
/* Forgets the sampled blocks and mappings, after a time in which their ends were not seen. */
void memory_forget_blocks(struct thread *thread);
/* Brings the record up to date for a log. It needs a large stack. */
void memory_measure(void);
