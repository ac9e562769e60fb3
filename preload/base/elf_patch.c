#include "base/elf_patch.h"

#include "base/system.h"

#include <sys/mman.h>

static int protection_of(const struct link_map *map, uintptr_t place)
{
	const uintptr_t page_mask = -system_page_size();
	int protection = PROT_NONE;
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
		const uintptr_t start = map->l_addr + segment->p_vaddr;
		const uintptr_t end = start + segment->p_memsz;
		if (segment->p_type == PT_GNU_RELRO && place >= (start & page_mask) &&
		    place < (end & page_mask))
			return PROT_READ;
		if (segment->p_type == PT_LOAD && place >= start && place < end)
			protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			             (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

bool elf_is_read_only(const struct link_map *map, const void *place)
{
	return !(protection_of(map, (uintptr_t)place) & PROT_WRITE);
}

static bool store(const struct link_map *map, void *place, uintptr_t *expected, uintptr_t value)
{
	const uintptr_t page_size = system_page_size();
	const uintptr_t page = (uintptr_t)place & -page_size;
	const int protection = protection_of(map, (uintptr_t)place);
	const bool read_only = !(protection & PROT_WRITE);
	if (protection == PROT_NONE ||
	    (read_only && sys(mprotect, page, page_size, protection | PROT_WRITE) < 0))
		return false;
	if (expected)
		__atomic_compare_exchange_n((uintptr_t *)place, expected, value, false,
		                            __ATOMIC_RELEASE, __ATOMIC_RELAXED);
	else
		__atomic_store_n((uintptr_t *)place, value, __ATOMIC_RELEASE);
	if (read_only)
		sys(mprotect, page, page_size, protection);
	return true;
}

bool elf_patch(const struct link_map *map, void *place, uintptr_t value)
{
	return store(map, place, NULL, value);
}

bool elf_replace(const struct link_map *map, void *place, uintptr_t old, uintptr_t value)
{
	return store(map, place, &old, value);
}

/* Each of the module's names loses its first letter, so that no request matches it. */
bool elf_hide_name(const struct link_map *map)
{
	/* glibc's link_map has gone on like this, past its public members, since version 2.4. */
	const struct {
		struct link_map public;
		const struct link_map *real;
		long namespace;
		struct alias {
			const char *name;
			struct alias *next;
		} * aliases;
	} *whole = (const void *)map;
	if (whole->real != map || whole->namespace != 0)
		return false;
	for (struct alias *alias = whole->aliases; alias; alias = alias->next)
		if (*alias->name)
			alias->name++;
	for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_SONAME)
			return elf_patch(map, &entry->d_un, entry->d_un.d_val + 1);
	return true;
}
