/* A census splits a process's RSS by who mapped it. docs/memory.md gives the method.
 *
 * The host takes one for each log, and the observer at each new peak. Either one fills in the first
 * members, passes it the lines of /proc/PID/maps and every fresh block, and ends it. */
#pragma once

#include "record/residency.h"
#include "record/view.h"

/* The census takes a mapping of up to this size after a library for its static data. */
enum { USUAL_LIBRARY_DATA = 1 << 20 };

struct census {
	struct record_view *view;
	const struct residency *residency;

	uint64_t allocator, arenas, mapped, shared_mapped;
	struct weighted untouched;
	double untouched_mapped;
	bool has_vast_mapping; /* One was too large to look through. */
	uint32_t files; /* This many files have been met, of which the program is the first. */
	struct census_mapping {
		uint64_t from, to;
		enum { MAPPING_OTHER, MAPPING_GUARD, MAPPING_FILE, MAPPING_FILE_DATA } kind;
	} previous;
};

void census_add_mapping(const char *line, void *census);
void census_add_fresh_block(struct census *census, const struct record_fresh_block *block,
                            uint64_t absent_pages);
/* `file_bytes` is the part of RSS that the kernel counts as files and shared memory. */
struct log_split census_end(const struct census *census, uint64_t rss_bytes, uint64_t file_bytes);
