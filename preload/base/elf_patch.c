#include "base/elf_patch.h"

#include "base/system.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* The loader maps a marked module's code with PROT_BTI, which mprotect() would otherwise drop. On
 * aarch64 the symbol table shares the code's segment. */
static int code_protection_of(const struct link_map *map)
{
#if defined(__aarch64__)
	enum { NOTE_HEADER_WORDS = 4 };
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
		const uint32_t *const words = (const uint32_t *)(map->l_addr + segment->p_vaddr);
		const size_t length =
		        segment->p_type == PT_GNU_PROPERTY ? segment->p_memsz / sizeof *words : 0;
		/* A property is its type, its size, and its value padded to eight bytes. */
		for (size_t i = NOTE_HEADER_WORDS; i + 2 < length;
		     i += 2 + (words[i + 1] + 7) / 8 * 2)
			if (words[i] == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
			    words[i + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI &&
			    getauxval(AT_HWCAP2) & HWCAP2_BTI)
				return PROT_EXEC | PROT_BTI;
	}
#endif
	(void)map;
	return PROT_EXEC;
}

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
			             (segment->p_flags & PF_X ? code_protection_of(map) : 0);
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
