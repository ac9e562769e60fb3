/* Reads and patches the dynamic sections of loaded modules.
 *
 * Unlike dlsym it takes no lock, allocates nothing and leaves dlerror alone, so it works inside the
 * first malloc. The caller makes sure that the list of modules is not changing. */
#pragma once

#include "base/arch.h"

#include <link.h>

struct dynamic {
	const struct link_map *map;
	ElfW(Sym) *symbols;
	const char *strings;
	const uint32_t *gnu_hash, *sysv_hash;
	const ElfW(Half) *versions;
	const char *versions_defined, *versions_needed;
	const ElfW(Rela) *relocations[2]; /* of data, and of the PLT */
	size_t relocation_counts[2];
};

/* A pointer that the loader fills with a symbol's address. */
struct import {
	const struct dynamic *module;
	uint32_t symbol;
	const char *name;
	void **slot;
	bool lazy; /* in the PLT, so perhaps not filled yet */
};

const struct link_map *dynamic_first(void);
const struct link_map *dynamic_self(void);
struct dynamic dynamic_open(const struct link_map *map);

/* The module's definition of `name`, in `version` or else its default one. */
ElfW(Sym) *dynamic_symbol(const struct dynamic *module, const char *name, const char *version);
void *dynamic_address(const struct dynamic *module, const ElfW(Sym) *symbol);
/* The address of `name` in one module, or null. */
void *dynamic_find(const struct dynamic *module, const char *name);
/* The first module from `from` on that defines `name`. */
const struct link_map *dynamic_definer(const struct link_map *from, const char *name,
                                       const char *version, void **address);

void dynamic_each_import(const struct dynamic *module, void (*visit)(const struct import *, void *),
                         void *context);
/* Null if the import names none. */
const char *dynamic_import_version(const struct import *import);

const ElfW(Phdr) *dynamic_segments(const struct link_map *map, size_t *count);
/* Stores a word in a module, also where it is read-only. */
bool dynamic_patch(const struct link_map *map, void *place, uintptr_t value);
/* Stops the loader from handing the module to whoever asks for its name. Returns false if it
 * cannot. */
bool dynamic_disguise(const struct link_map *map);
/* In hexadecimal; empty if the module has none. */
void dynamic_build_id(const struct link_map *map, char *text, size_t size);
