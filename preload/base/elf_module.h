/* Reads the dynamic sections of loaded modules: their symbols, imports and segments.
 *
 * Unlike dlsym it takes no lock, allocates nothing and leaves dlerror alone, so it works inside the
 * first malloc. The caller makes sure that the loader's list of modules is not changing. */
#pragma once

#include "base/arch.h"

#include <link.h>

struct elf_module {
	const struct link_map *map;
	ElfW(Sym) *symbols;
	const char *strings;
	const uint32_t *gnu_hash, *sysv_hash;
	const ElfW(Half) *versions;
	const char *versions_defined, *versions_needed;
	struct relocations {
		const ElfW(Rela) *items;
		size_t count;
	} data, plt;
};

/* A pointer that the loader fills with a symbol's address. */
struct elf_import {
	const struct elf_module *module;
	uint32_t symbol;
	const char *name;
	void **slot;
	bool lazy; /* It is in the PLT, so it may not be filled yet. */
};

typedef void elf_import_visitor(const struct elf_import *import, void *context);

/* The program is the first module of the loader's list. */
const struct link_map *elf_program(void);
const struct link_map *elf_wallprof(void);
struct elf_module elf_open(const struct link_map *map);

/* Returns the module's definition of `name` in `version`, or in its default one if that is null. */
ElfW(Sym) *elf_symbol(const struct elf_module *module, const char *name, const char *version);
void *elf_address(const struct elf_module *module, const ElfW(Sym) *symbol);
/* Returns the address of `name` in one module, or null. */
void *elf_find(const struct link_map *map, const char *name);
/* Returns the name of the exported function that holds an offset in the module, or null. */
const char *elf_function_at(const struct link_map *map, uint64_t offset);
/* Returns the first module from `from` on that defines `name`, or null. */
const struct link_map *elf_definer(const struct link_map *from, const char *name);
/* Returns the address that the first such module gives it, or null. */
void *elf_resolve(const struct link_map *from, const char *name);
/* Returns the address that `name` would have without wallprof, or null. */
void *elf_resolve_next(const char *name);

void elf_each_import(const struct link_map *map, elf_import_visitor *visit, void *context);
/* Returns null if the import names no version. */
const char *elf_import_version(const struct elf_import *import);

/* Gives none for a library whose program headers were moved from the start of its file. */
const ElfW(Phdr) *elf_segments(const struct link_map *map, size_t *count);
/* Gives the id in hexadecimal, or an empty string if the module has none. */
void elf_build_id(const struct link_map *map, char *text, size_t size);
