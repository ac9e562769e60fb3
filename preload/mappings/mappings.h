/* Follows the memory that the program maps for itself. A mapping is sampled like a block, by its
 * size, and is an extent of its site until it is unmapped. The thread is busy, and ranges are whole
 * pages. */
#pragma once

#include "state/thread.h"

struct mapping_sample {
	struct record_site *site; /* It is null if the mapping was not sampled. */
	double chance;
	bool is_of_file; /* It is a private mapping of a file, whose written pages are the site's.
	                  */
	bool is_filled;  /* mincore() may show pages at once: they are populated, or are others'. */
};

/* Decides whether to follow a new mapping, and if so finds its site. */
struct mapping_sample mapping_sample(struct thread *thread, enum site_kind kind, size_t size);
/* Follows a new mapping, whose first `resident` bytes are known to be so. */
void mapping_begin(struct thread *thread, struct mapping_sample sample, uintptr_t from,
                   uintptr_t to, size_t resident);
void mapping_inherit(struct thread *thread, struct mapping_sample sample, uintptr_t from,
                     uintptr_t to);

/* What was known of a range that is about to go. */
struct ended_mapping {
	struct mapping_sample sample;
	bool was_region;
	size_t size;
	size_t resident; /* This many of its first bytes were. */
};

/* Call these before the range is unmapped, and before its pages are given back. */
struct ended_mapping mapping_end(struct thread *thread, uintptr_t from, uintptr_t to);
/* Returns whether it counted them. */
bool mapping_drop_pages(struct thread *thread, uintptr_t from, uintptr_t to);
/* Forgets what was in a range that has been mapped anew. */
void mapping_forget(struct thread *thread, uintptr_t from, uintptr_t to);
/* Checks the pages of the mapping that holds the address. */
void mapping_check(struct thread *thread, uintptr_t address);
/* Returns where the followed mapping that starts here ends, or `from` if there is none. */
uintptr_t mapping_end_of(uintptr_t from);
