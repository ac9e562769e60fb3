/* The names of scopes and counters, interned. A text is the string and its origin. A name is a text
 * as one kind of hook uses it.
 *
 * Both live in private memory, so a macro can keep its name across a fork. A text is copied into
 * the record when it is first needed there. */
#pragma once

#include "base/hash_table.h"

/* Where a name was first used. */
struct origin {
	const char *module, *file;
	uint32_t line;
	const void *address; /* It lies in the module that uses the name. */
	bool is_function;    /* The address is that of an instrumented function. */
};

struct text {
	struct hash_entry entry;
	const char *chars, *category;
	struct origin origin;
	const struct record *recorded_in;
	record_offset recorded;
	uint64_t patterns; /* It has a bit for each pattern of WALLPROF_WRAP that chose it. */
};

struct name {
	struct hash_entry entry;
	struct text *text;
	uint8_t kind;
	bool enabled, is_spike;
	/* Names are numbered as they come, so those used together get different shortcuts. */
	uint32_t serial;
};

/* Returns the overflow name past the limit. `category` and `origin` may be null. */
const struct name *name_intern(const char *chars, enum kind kind, const char *category,
                               bool is_spike, const struct origin *origin);
const struct name *name_overflow(enum kind kind);
/* Returns the name's struct record_name in the present record, or 0 if there is no room. */
record_offset name_in_record(const struct name *name);
