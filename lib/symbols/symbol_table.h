/* The functions that an ELF file itself lists. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct listed_function {
	const char *name; /* It lives as long as the Elf does. */
	uint64_t address, size;
};

/* Returns a struct listed_function for each definition. A stripped file has only its exports. */
GArray *listed_functions(Elf *elf);
/* Tells whether the file imports or exports the symbol. */
bool has_dynamic_symbol(Elf *elf, const char *name);
