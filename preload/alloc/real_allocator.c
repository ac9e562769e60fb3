#include "alloc/real_allocator.h"

#include "base/config.h"
#include "base/elf_module.h"
#include "base/system.h"
#include "entry/fast_path.h"

#include <string.h>

struct next_allocator next;
struct next_libc next_libc;

#define ENTRY_SYMBOL(id, symbol, op) #symbol,
const char *const entry_symbols[] = {ENTRIES(ENTRY_SYMBOL)};
#define ENTRY_OP(id, symbol, op) op,
const uint8_t entry_ops[] = {ENTRIES(ENTRY_OP)};

static const struct link_map *allocator_map;

/* Only `wallprof run` routes calls through these, so the bare preload pays nothing for them. */
#define OBSERVED(id, symbol, op)                                                                   \
	static word observed_##id(word a, word b, word c, word d)                                  \
	{                                                                                          \
		volatile uint8_t *const inside = &self.shared->in_allocator;                       \
		*inside = 1;                                                                       \
		const word result = next.real[ENTRY_##id](a, b, c, d);                             \
		*inside = 0;                                                                       \
		return result;                                                                     \
	}
ENTRIES(OBSERVED)
#define OBSERVED_FUNCTION(id, symbol, op) observed_##id,
static const entry_function observed[] = {ENTRIES(OBSERVED_FUNCTION)};

static void take_from(const struct link_map *map)
{
	const struct dynamic module = dynamic_open(map);
	if (!allocator_map && dynamic_symbol(&module, "malloc", NULL))
		allocator_map = map;
	for (size_t i = 0; i < ENTRY_COUNT; i++) {
		if (next.real[i])
			continue;
		next.call[i] = next.real[i] =
		        (entry_function)dynamic_find(&module, entry_symbols[i]);
		next.own[i] = next.real[i] && map == allocator_map;
	}
#define TAKE_LIBC(name)                                                                            \
	if (!next_libc.name)                                                                       \
		next_libc.name = (__typeof__(name) *)dynamic_find(&module, #name);
	LIBC_FUNCTIONS(TAKE_LIBC)
}

static void name_allocator(void)
{
	static const char *const known[][2] = {
	        {"gnu_get_libc_version", "glibc"},
	        {"mallctl", "jemalloc"},
	        {"mi_malloc", "mimalloc"},
	        {"tc_malloc", "tcmalloc"},
	};
	const struct dynamic module = dynamic_open(allocator_map);
	size_t i = 0;
	while (i < COUNT_OF(known) && !dynamic_symbol(&module, known[i][0], NULL))
		i++;
	copy_text(next.name, sizeof next.name,
	          i < COUNT_OF(known) ? known[i][1] : base_name(allocator_map->l_name));
	next.is_glibc = i == 0 && next.own[ENTRY_FREE];
}

void next_resolve(void)
{
	const struct link_map *const own = dynamic_self();
	for (const struct link_map *map = own->l_next; map; map = map->l_next)
		take_from(map);
	/* Opened by dlopen, wallprof comes after libc. */
	for (const struct link_map *map = dynamic_first(); !allocator_map && map != own;
	     map = map->l_next)
		take_from(map);
	name_allocator();
	static const char *const sanitizers[] = {"__asan_init", "__tsan_init", "__msan_init",
	                                         "__lsan_init"};
	for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
		next.sanitized |=
		        dynamic_definer(dynamic_first(), sanitizers[i], NULL, NULL) != NULL;
	next.bypassed = dynamic_definer(dynamic_first(), "malloc", NULL, NULL) != own;
	if (next.bypassed)
		copy_text(next.name, sizeof next.name, "unseen");
}

static entry_function interposer_of(size_t entry)
{
	return entry >= ENTRY_MALLOCX && entry <= ENTRY_SDALLOCX
	               ? jemalloc_interposers[entry - ENTRY_MALLOCX]
	               : NULL;
}

/* jemalloc's delete calls free through the PLT, for one, and would be counted twice. */
static void bind_to_itself(const struct import *import, void *unused)
{
	(void)unused;
	const int entry = word_index(entry_symbols, ENTRY_COUNT, import->name);
	if (entry < 0 || !next.own[entry])
		return;
	const struct link_map *winner = dynamic_definer(dynamic_first(), import->name, NULL, NULL);
	if (winner == dynamic_self() || winner == allocator_map)
		dynamic_patch(allocator_map, import->slot, (uintptr_t)next.real[entry]);
}

static void bind_to_interposer(const struct import *import, void *unused)
{
	(void)unused;
	for (size_t entry = ENTRY_MALLOCX; entry <= ENTRY_SDALLOCX; entry++)
		if (next.own[entry] && *import->slot == (void *)next.real[entry])
			dynamic_patch(import->module->map, import->slot,
			              (uintptr_t)interposer_of(entry));
}

/* Programs look for mallocx to detect jemalloc, so wallprof must not export it. (An IFUNC makes the
 * loader complain about libraries that it relocates before this one.) Instead the allocator's own
 * symbols, and the pointers already bound to them, are turned to the interposers. */
static void interpose_jemalloc(const struct dynamic *allocator)
{
	for (size_t entry = ENTRY_MALLOCX; entry <= ENTRY_SDALLOCX; entry++) {
		ElfW(Sym) *symbol = dynamic_symbol(allocator, entry_symbols[entry], NULL);
		if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			dynamic_patch(allocator_map, &symbol->st_value,
			              (uintptr_t)interposer_of(entry) - allocator_map->l_addr);
	}
	for (const struct link_map *map = dynamic_first(); map; map = map->l_next) {
		const struct dynamic module = dynamic_open(map);
		if (map != allocator_map)
			dynamic_each_import(&module, bind_to_interposer, NULL);
	}
}

void next_attach(void)
{
	for (size_t i = 0; i < ENTRY_COUNT && config.observed; i++)
		if (next.real[i])
			next.call[i] = observed[i];
	if (next.is_glibc || next.bypassed)
		return;
	const struct dynamic allocator = dynamic_open(allocator_map);
	dynamic_each_import(&allocator, bind_to_itself, NULL);
	if (next.own[ENTRY_MALLOCX])
		interpose_jemalloc(&allocator);
}
