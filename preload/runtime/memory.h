/* Starts the measurement of first touch and of RSS, and brings both up to date for a log. */
#pragma once

#include "state/thread.h"

#include "record/record.h"

/* What a child of fork takes over from its parent's record. */
struct inherited_memory {
	double live, live_mapped;
};

/* Call this once, when the allocator is known. */
void memory_init(void);
struct inherited_memory memory_before_new_record(void);
void memory_begin_record(struct inherited_memory inherited);
/* This needs a large stack, and takes a descriptor for a moment. */
void memory_measure(void);
/* Drops the sampled blocks, after a time in which their frees were not seen. */
void memory_forget_blocks(struct thread *thread);
