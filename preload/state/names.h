/* Interned names. They live in private memory, so a macro's site can keep one across a fork. */
#pragma once

#include "base/hash_table.h"
#include "record/record.h"

/* Where a name was first used. */
struct origin {
	const char *module, *file;
	uint32_t line;
	const void *address; /* in the module that uses it, or of an instrumented function */
	bool is_function;
};

struct text {
	struct map_entry entry;
	struct origin origin;
	const char *category;
	const struct record *recorded_in;
	record_offset recorded;
	uint64_t patterns; /* those of WALLPROF_WRAP that chose it */
	char chars[];
};

/* A text as one kind of hook uses it. */
struct name {
	struct map_entry entry;
	struct text *text;
	uint8_t kind;
	bool enabled;
	bool is_spike;
	uint32_t serial;
};

/* Names that are first used together get different places in the caches. */
INLINE uint32_t name_shortcut(const struct name *name)
{
	return name->serial % (name->kind >= KIND_COUNT ? COUNTER_SHORTCUTS : CELL_SHORTCUTS);
}

/* Never null: past the limit it is the overflow name. `category` and `origin` may be null. */
struct name *name_intern(const char *chars, enum kind kind, const char *category, bool is_spike,
                         const struct origin *origin);
const struct name *name_overflow(enum kind kind);
/* The name's struct record_name in the present record, or 0 if there is no room. */
record_offset name_record(const struct name *name);
