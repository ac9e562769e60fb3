/* Bounds what a small input may grow into. One line can imply a thousand nodes, each of which is
 * printed with its whole path, and one symbol can be printed in every frame of every site. The logs
 * that wallprof writes spell out most of what they imply, and so stay far within the bounds. */
#pragma once

#include "profile/profile.h"

struct expansion {
	void (*refuse)(const char *input_name, const char *reason); /* Null lifts the bounds. */
	const char *input_name;
	uint64_t input_bytes, row_bytes;
	GHashTable *strata;
};

/* These three call `refuse` once a bound is passed. `bytes` is about what the rows will take. */
void expansion_add_rows(struct expansion *expansion, uint64_t bytes);
void expansion_add_stratum(struct expansion *expansion, const struct stratum *stratum);
/* Symbols may come after their sites, so call this when all inputs are read. */
void expansion_check_frames(const struct expansion *expansion, const struct profile *profile);
