#include "entry/extensions.h"

#include "base/elf_patch.h"
#include "entry/fast_path.h"

/* A request has its size first, and a reallocation has it second. */
#define DEFINE_INTERPOSER(id, symbol, op)                                                          \
	static word counted_##id(word a, word b, word c, word d)                                   \
	{                                                                                          \
		if ((op) == OP_FREE)                                                               \
			return count_free(ENTRY_##id, a, b, c, d);                                 \
		return count_request(ENTRY_##id, op, (op) == OP_REALLOC ? b : a, a, b, c, d);      \
	}
JEMALLOC_ENTRIES(DEFINE_INTERPOSER)

#define INTERPOSER(id, symbol, op) {ENTRY_##id, counted_##id},
static const struct interposer {
	enum entry entry;
	entry_function function;
} interposers[] = {JEMALLOC_ENTRIES(INTERPOSER)};

static void rebind(const struct elf_import *import, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < COUNT_OF(interposers); i++) {
		const enum entry entry = interposers[i].entry;
		if (real_allocator.is_own[entry] &&
		    *import->slot == (void *)real_allocator.functions[entry])
			elf_patch(import->module->map, import->slot,
			          (uintptr_t)interposers[i].function);
	}
}

/* An IFUNC would be simpler, but makes the loader complain of libraries that it relocates first. */
void extensions_interpose(void)
{
	const struct link_map *allocator = real_allocator.map;
	const struct elf_module module = elf_open(allocator);
	bool any = false;
	for (size_t i = 0; i < COUNT_OF(interposers) && !real_allocator.is_bypassed; i++) {
		ElfW(Sym) *symbol = elf_symbol(&module, entry_symbols[interposers[i].entry], NULL);
		if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			any |= elf_patch(allocator, &symbol->st_value,
			                 (uintptr_t)interposers[i].function - allocator->l_addr);
	}
	for (const struct link_map *map = elf_program(); any && map; map = map->l_next)
		if (map != allocator)
			elf_each_import(map, rebind, NULL);
}
