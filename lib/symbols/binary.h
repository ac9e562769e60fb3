/* A module's symbols and debug data, opened with libdw. Each binary is found and indexed once, and
 * stays open until the program ends.
 *
 * It has its own indexes since libdw scans the symbols for every address, and finds units through
 * .debug_aranges, which clang does not write. */
#pragma once

#include "profile/profile.h"

#include <elfutils/libdwfl.h>

enum binary_problem {
	BINARY_SOUND,
	BINARY_MISSING,
	BINARY_REBUILT,
	/* With these it still gives some names. */
	BINARY_HAS_ZSTD,
	BINARY_LACKS_DWO, /* This shows only once a unit is used. */
	BINARY_LACKS_DWZ,
};

struct binary {
	const char *name;
	bool is_generated; /* It is a JIT's map, and has only symbols. */
	bool has_searched_processes;
	enum binary_problem problem;
	Dwfl *dwfl;
	GArray *units, *symbols; /* See range_index.h. */
	GHashTable *functions;   /* a unit -> its index, made on first use */
};

struct binary *binary_of(const struct module *module);
/* Looks again for a binary that was not found, in the profile's processes that still run here. */
void binary_search_processes(struct binary *binary, const struct module *module,
                             const struct profile *profile);
/* Returns the function of the unit that holds the address, or null. */
Dwarf_Die *binary_function_at(struct binary *binary, Dwarf_Die *unit, uint64_t address);

static inline bool binary_was_found(const struct binary *binary)
{
	return binary->problem != BINARY_MISSING && binary->problem != BINARY_REBUILT;
}
