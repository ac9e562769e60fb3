/* The patterns of WALLPROF_WRAP, each a name or a glob with the kind of scope that it makes. The
 * record lists them, so that the summary can name those that matched nothing. */
#pragma once

#include "base/arch.h"

extern HIDDEN struct wrap_patterns {
	struct wrap_pattern {
		char *text;
		enum kind kind;
		bool is_spike;
		uint64_t limit_us;
	} items[RECORD_PATTERNS];
	uint32_t count;
	uint64_t found; /* It has a bit for each pattern that an import has matched. */
} wrap_patterns;

void wrap_patterns_parse(void);
void wrap_patterns_record(void);
/* Tells whether wrapping the function would break it, or wallprof. */
bool wrap_is_unsafe(const char *name);
