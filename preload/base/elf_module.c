#include "base/elf_module.h"

#include "base/system.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { VERSION_HIDDEN = 0x8000 };

const struct link_map *dynamic_first(void)
{
	return _r_debug.r_map;
}

const struct link_map *dynamic_self(void)
{
	const struct link_map *map = dynamic_first();
	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	return map;
}

struct dynamic dynamic_open(const struct link_map *map)
{
	struct dynamic module = {.map = map};
	size_t relative = 0;
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		const uintptr_t value = entry->d_un.d_val;
		/* The loader has made some of these addresses absolute, but not all. */
		void *const address = (void *)(value < map->l_addr ? value + map->l_addr : value);
		switch (entry->d_tag) {
			/* clang-format off */
		case DT_SYMTAB:    module.symbols = address; break;
		case DT_STRTAB:    module.strings = address; break;
		case DT_GNU_HASH:  module.gnu_hash = address; break;
		case DT_HASH:      module.sysv_hash = address; break;
		case DT_VERSYM:    module.versions = address; break;
		case DT_VERDEF:    module.versions_defined = address; break;
		case DT_VERNEED:   module.versions_needed = address; break;
		case DT_RELA:      module.relocations[0] = address; break;
		case DT_JMPREL:    module.relocations[1] = address; break;
		case DT_RELASZ:    module.relocation_counts[0] = value / sizeof(ElfW(Rela)); break;
		case DT_PLTRELSZ:  module.relocation_counts[1] = value / sizeof(ElfW(Rela)); break;
		case DT_RELACOUNT: relative = value; break;
		default: break;
			/* clang-format on */
		}
	}
	if (relative && relative <= module.relocation_counts[0]) {
		module.relocations[0] += relative;
		module.relocation_counts[0] -= relative;
	}
	return module;
}

static const char *defined_version(const struct dynamic *module, uint32_t index)
{
	for (const char *at = module->versions_defined; at;) {
		const ElfW(Verdef) *version = (const void *)at;
		if (version->vd_ndx == index && !(version->vd_flags & VER_FLG_BASE))
			return module->strings +
			       ((const ElfW(Verdaux) *)(at + version->vd_aux))->vda_name;
		at = version->vd_next ? at + version->vd_next : NULL;
	}
	return NULL;
}

const char *dynamic_import_version(const struct import *import)
{
	const struct dynamic *module = import->module;
	const uint32_t index =
	        module->versions ? module->versions[import->symbol] % VERSION_HIDDEN : 0;
	for (const char *at = module->versions_needed; at;) {
		const ElfW(Verneed) *file = (const void *)at;
		const ElfW(Vernaux) *version = (const void *)(at + file->vn_aux);
		for (uint32_t i = 0; i < file->vn_cnt; i++) {
			if (version->vna_other == index)
				return module->strings + version->vna_name;
			version = (const void *)((const char *)version + version->vna_next);
		}
		at = file->vn_next ? at + file->vn_next : NULL;
	}
	return defined_version(module, index);
}

/* 0: no match. 1: an old version, where none was asked for. 2: what the loader would take. */
static int match(const struct dynamic *module, uint32_t index, const char *name,
                 const char *version)
{
	const ElfW(Sym) *symbol = &module->symbols[index];
	if (symbol->st_shndx == SHN_UNDEF || strcmp(module->strings + symbol->st_name, name) != 0)
		return 0;
	const uint32_t word = module->versions ? module->versions[index] : 0;
	if (!version)
		return word & VERSION_HIDDEN ? 1 : 2;
	const char *defined = defined_version(module, word % VERSION_HIDDEN);
	return !defined || strcmp(defined, version) == 0 ? 2 : 0;
}

/* The run of symbols that may hold `name`: one chain, or all of them under the old kind of table.
 */
static void candidates(const struct dynamic *module, const char *name, uint32_t *first,
                       uint32_t *end)
{
	const uint32_t *table = module->gnu_hash;
	*first = 0;
	*end = !table && module->sysv_hash ? module->sysv_hash[1] : 0;
	if (!table || !table[0])
		return;
	uint32_t hash = 5381;
	while (*name)
		hash = hash * 33 + (uint8_t)*name++;
	const uint32_t *buckets = table + 4 + table[2] * (sizeof(uintptr_t) / sizeof *table);
	const uint32_t *chains = buckets + table[0];
	*first = *end = buckets[hash % table[0]];
	while (*first >= table[1] && *first && !(chains[(*end)++ - table[1]] & 1))
		;
}

ElfW(Sym) *dynamic_symbol(const struct dynamic *module, const char *name, const char *version)
{
	ElfW(Sym) *best = NULL;
	uint32_t index, end;
	if (!module->symbols || !module->strings)
		return NULL;
	candidates(module, name, &index, &end);
	for (int best_match = 0; index < end; index++) {
		const int found = match(module, index, name, version);
		if (found > best_match) {
			best_match = found;
			best = &module->symbols[index];
		}
	}
	return best;
}

void *dynamic_address(const struct dynamic *module, const ElfW(Sym) *symbol)
{
	void *address = (void *)(module->map->l_addr + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ((void *(*)(uint64_t, void *))address)(getauxval(AT_HWCAP), NULL);
	return address;
}

void *dynamic_find(const struct dynamic *module, const char *name)
{
	const ElfW(Sym) *symbol = dynamic_symbol(module, name, NULL);
	return symbol ? dynamic_address(module, symbol) : NULL;
}

const struct link_map *dynamic_definer(const struct link_map *from, const char *name,
                                       const char *version, void **address)
{
	for (; from; from = from->l_next) {
		const struct dynamic module = dynamic_open(from);
		const ElfW(Sym) *symbol = dynamic_symbol(&module, name, version);
		if (symbol && address)
			*address = dynamic_address(&module, symbol);
		if (symbol)
			break;
	}
	return from;
}

void dynamic_each_import(const struct dynamic *module, void (*visit)(const struct import *, void *),
                         void *context)
{
	for (size_t table = 0; table < COUNT_OF(module->relocations); table++) {
		for (size_t i = 0; i < module->relocation_counts[table]; i++) {
			const ElfW(Rela) *relocation = &module->relocations[table][i];
			const uint32_t symbol = (uint32_t)ELF64_R_SYM(relocation->r_info);
			const uintptr_t slot = module->map->l_addr + relocation->r_offset;
			if (!symbol || relocation->r_addend || slot % sizeof slot ||
			    !ARCH_RELOCATES_POINTER(ELF64_R_TYPE(relocation->r_info)))
				continue;
			const char *name = module->strings + module->symbols[symbol].st_name;
			visit(&(struct import){module, symbol, name, (void **)slot, table == 1},
			      context);
		}
	}
}

const ElfW(Phdr) *dynamic_segments(const struct link_map *map, size_t *count)
{
	struct dl_find_object found;
	*count = 0;
	if (map == dynamic_first()) {
		*count = getauxval(AT_PHNUM);
		return (const ElfW(Phdr) *)getauxval(AT_PHDR);
	}
	if (_dl_find_object(map->l_ld, &found) != 0 ||
	    memcmp(found.dlfo_map_start, ELFMAG, SELFMAG) != 0)
		return NULL;
	const ElfW(Ehdr) *header = found.dlfo_map_start;
	*count = header->e_phnum;
	return (const void *)((const char *)header + header->e_phoff);
}

static int protection_of(const struct link_map *map, uintptr_t place, uintptr_t page_size)
{
	size_t count;
	const ElfW(Phdr) *segment = dynamic_segments(map, &count);
	int protection = PROT_NONE;
	for (; count--; segment++) {
		const uintptr_t start = map->l_addr + segment->p_vaddr,
		                end = start + segment->p_memsz;
		if (segment->p_type == PT_GNU_RELRO && place >= (start & -page_size) &&
		    place < (end & -page_size))
			return PROT_READ;
		if (segment->p_type == PT_LOAD && place >= start && place < end)
			protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			             (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

bool dynamic_patch(const struct link_map *map, void *place, uintptr_t value)
{
	const uintptr_t page_size = getauxval(AT_PAGESZ), page = (uintptr_t)place & -page_size;
	const int protection = protection_of(map, (uintptr_t)place, page_size);
	const bool sealed = !(protection & PROT_WRITE);
	if (protection == PROT_NONE ||
	    (sealed && sys(mprotect, page, page_size, protection | PROT_WRITE) < 0))
		return false;
	__atomic_store_n((uintptr_t *)place, value, __ATOMIC_RELEASE);
	if (sealed)
		sys(mprotect, page, page_size, protection);
	return true;
}

bool dynamic_disguise(const struct link_map *map)
{
	/* How glibc's link_map has gone on, past its public members, since version 2.4. */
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
		alias->name += *alias->name != '\0';
	for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_SONAME)
			return dynamic_patch(map, &entry->d_un, entry->d_un.d_val + 1);
	return true;
}

void dynamic_build_id(const struct link_map *map, char *text, size_t size)
{
	struct line_writer out = {.buffer = text, .size = size};
	size_t count;
	for (const ElfW(Phdr) *segment = dynamic_segments(map, &count); count--; segment++) {
		const uint8_t *at = (const uint8_t *)(map->l_addr + segment->p_vaddr);
		const uint8_t *const end = at + (segment->p_type == PT_NOTE ? segment->p_memsz : 0);
		while (!out.used && at + sizeof(ElfW(Nhdr)) <= end) {
			const ElfW(Nhdr) *note = (const void *)at;
			const uint8_t *value =
			        at + sizeof *note + (note->n_namesz + 3) / 4 * (size_t)4;
			at = value + (note->n_descsz + 3) / 4 * (size_t)4;
			if (at > end || note->n_type != NT_GNU_BUILD_ID ||
			    memcmp(note + 1, "GNU", 4) != 0)
				continue;
			for (uint32_t i = 0; i < note->n_descsz; i++) {
				put_hex(&out, value[i] / 16);
				put_hex(&out, value[i] % 16);
			}
		}
	}
	text[out.used < size ? out.used : 0] = '\0';
}
