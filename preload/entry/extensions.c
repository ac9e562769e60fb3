#include "entry/extensions.h"

#include "alloc/real_allocator.h"
#include "base/elf_patch.h"

#include <string.h>

/* Several names may share one function, so the name decides as well as the address. */
static void rebind(const struct elf_import *import, void *interposers)
{
	for (enum entry entry = FIRST_EXTENSION; entry < ENTRY_COUNT; entry++)
		if (real_allocator.is_own[entry] &&
		    *import->slot == (void *)real_allocator.functions[entry] &&
		    strcmp(import->name, entry_symbols[entry]) == 0)
			elf_patch(import->module->map, import->slot,
			          (uintptr_t)((const entry_function *)interposers)[entry]);
}

/* An IFUNC would be simpler, but makes the loader complain of libraries that it relocates first. */
void extensions_interpose(const entry_function interposers[ENTRY_COUNT])
{
	const struct link_map *allocator = real_allocator.map;
	const struct elf_module module = elf_open(allocator);
	bool any = false;
	for (enum entry entry = FIRST_EXTENSION; entry < ENTRY_COUNT; entry++) {
		ElfW(Sym) *symbol = real_allocator.is_own[entry] && !real_allocator.is_bypassed
		                            ? elf_symbol(&module, entry_symbols[entry], NULL)
		                            : NULL;
		if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			any |= elf_patch(allocator, &symbol->st_value,
			                 (uintptr_t)interposers[entry] - allocator->l_addr);
	}
	for (const struct link_map *map = elf_program(); any && map; map = map->l_next)
		if (map != allocator)
			elf_each_import(map, rebind, (void *)interposers);
}
