#include "alloc/real_allocator.h"

#include "base/config.h"
#include "base/elf_patch.h"
#include "log/text.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

struct real_allocator real_allocator;

#define ENTRY_SYMBOL(id, symbol, op) #symbol,
const char *const entry_symbols[] = {ENTRIES(ENTRY_SYMBOL)};
#define ENTRY_OP(id, symbol, op) op,
uint8_t entry_ops[ENTRY_LIMIT] = {ENTRIES(ENTRY_OP)};

static const char *allocator_name(void)
{
	static const struct {
		const char *symbol, *name;
	} known[] = {{"gnu_get_libc_version", "glibc"},
	             {"mallctl", "jemalloc"},
	             {"mi_malloc", "mimalloc"},
	             {"tc_malloc", "tcmalloc"}};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (elf_find(real_allocator.map, known[i].symbol))
			return known[i].name;
	return base_name(real_allocator.map->l_name);
}

static void take_functions(const struct link_map *map)
{
	struct real_allocator *const real = &real_allocator;
	const struct elf_module module = elf_open(map);
	if (!real->map && elf_symbol(&module, "malloc", NULL))
		real->map = map;
	const bool has_extensions =
	        map == real->map && !elf_symbol(&module, "gnu_get_libc_version", NULL);
	for (size_t i = 0; i < (has_extensions ? ENTRY_COUNT : FIRST_EXTENSION); i++) {
		const ElfW(Sym) *symbol =
		        real->functions[i] ? NULL : elf_symbol(&module, entry_symbols[i], NULL);
		if (!symbol)
			continue;
		real->functions[i] = (entry_function)elf_address(&module, symbol);
		real->is_own[i] = map == real->map;
	}
}

void real_allocator_find(void)
{
	struct real_allocator *const real = &real_allocator;
	const struct link_map *const own = elf_wallprof();
	for (const struct link_map *map = own->l_next; map && !config.is_injected;
	     map = map->l_next)
		take_functions(map);
	/* Where wallprof was opened by dlopen, it comes after libc. */
	for (const struct link_map *map = elf_program(); !real->map && map != own;
	     map = map->l_next)
		take_functions(map);
	real->is_glibc = elf_find(real->map, "gnu_get_libc_version") && real->is_own[ENTRY_FREE];
	const struct link_map *const first =
	        config.is_injected ? own : elf_definer(elf_program(), "malloc");
	real->is_bypassed = first != own;
	real->bypassed_by = first && first != own ? base_name(first->l_name) : "";
	copy_text(real->name, sizeof real->name, real->is_bypassed ? "unseen" : allocator_name());
}

static NOINLINE void clear_stack(void)
{
	char below[1024];
	explicit_bzero(below, sizeof below);
}

/* As it starts, an older glibc reads the kernel's mode of huge pages into a buffer on the stack,
 * and does not end the string. What wallprof has left there would turn huge pages off. */
void real_allocator_start_glibc(void)
{
	const char *const tunables = getenv("GLIBC_TUNABLES");
	if (!real_allocator.is_glibc || real_allocator.is_bypassed || config.is_injected ||
	    !tunables || !strstr(tunables, "glibc.malloc.hugetlb=1"))
		return;
	clear_stack();
	mallinfo2();
}

void real_allocator_add_linked(uint8_t owner, const struct link_map *map, const struct plan *plan)
{
	struct linked_code *const code = &real_allocator.linked[owner];
	code->map = map;
	code->is_mimalloc = strcmp(plan->allocator.name, "mimalloc") == 0;
	/* A library may have been closed by the time that these are called. */
	if (map == elf_program() && plan->mallctlnametomib && plan->mallctlbymib) {
		code->mallctlnametomib = (void *)(map->l_addr + plan->mallctlnametomib);
		code->mallctlbymib = (void *)(map->l_addr + plan->mallctlbymib);
	}
	code->range_count = plan->range_count;
	memcpy(code->ranges, plan->ranges, sizeof code->ranges);
	__atomic_store_n(&real_allocator.last_owner, owner, __ATOMIC_RELEASE);
}

bool real_allocator_maps_from(const struct link_map *map, const void *code)
{
	for (uint8_t owner = __atomic_load_n(&real_allocator.last_owner, __ATOMIC_ACQUIRE); owner;
	     owner--) {
		const struct linked_code *const linked = &real_allocator.linked[owner];
		for (uint32_t i = 0; map && map == linked->map && i < linked->range_count; i++)
			if ((uintptr_t)code > map->l_addr + linked->ranges[i].from &&
			    (uintptr_t)code <= map->l_addr + linked->ranges[i].to)
				return true;
	}
	return false;
}

/* An allocator may call its own functions through the PLT, as jemalloc's delete calls free. Such a
 * call would be counted twice. */
static void bind_to_itself(const struct elf_import *import, void *unused)
{
	(void)unused;
	const int entry = word_index(entry_symbols, ENTRY_COUNT, import->name);
	if (entry < 0 || !real_allocator.is_own[entry])
		return;
	const struct link_map *definer = elf_definer(elf_program(), import->name);
	if (definer == elf_wallprof() || definer == real_allocator.map)
		elf_patch(real_allocator.map, import->slot,
		          (uintptr_t)real_allocator.functions[entry]);
}

void real_allocator_prepare(void)
{
	if (!real_allocator.is_glibc && !real_allocator.is_bypassed && !config.is_injected)
		elf_each_import(real_allocator.map, bind_to_itself, NULL);
}
