#include "base/elf_module.h"

#include "log/writer.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

/* This bit of a symbol's version index marks a version that is not the default. */
enum { VERSION_HIDDEN = 0x8000 };

const struct link_map *elf_program(void)
{
	return _r_debug.r_map;
}

const struct link_map *elf_wallprof(void)
{
	const struct link_map *map = elf_program();
	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	return map;
}

struct elf_module elf_open(const struct link_map *map)
{
	struct elf_module module = {.map = map};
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
		case DT_RELA:      module.data.items = address; break;
		case DT_JMPREL:    module.plt.items = address; break;
		case DT_RELASZ:    module.data.count = value / sizeof(ElfW(Rela)); break;
		case DT_PLTRELSZ:  module.plt.count = value / sizeof(ElfW(Rela)); break;
		case DT_RELACOUNT: relative = value; break;
		default: break;
			/* clang-format on */
		}
	}
	/* Relative relocations come first and name no symbol, so they are skipped. */
	if (relative && relative <= module.data.count) {
		module.data.items += relative;
		module.data.count -= relative;
	}
	return module;
}

static const char *defined_version(const struct elf_module *module, uint32_t index)
{
	for (const char *at = module->versions_defined; at;) {
		const ElfW(Verdef) *version = (const void *)at;
		const ElfW(Verdaux) *name = (const void *)(at + version->vd_aux);
		if (version->vd_ndx == index && !(version->vd_flags & VER_FLG_BASE))
			return module->strings + name->vda_name;
		at = version->vd_next ? at + version->vd_next : NULL;
	}
	return NULL;
}

const char *elf_import_version(const struct elf_import *import)
{
	const struct elf_module *module = import->module;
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

/* A GNU hash table. The symbols of a bucket are a run, and a chain's lowest bit marks the last. */
struct gnu_hash {
	uint32_t bucket_count, first_hashed;
	const uint32_t *buckets, *chains;
};

static struct gnu_hash gnu_hash_of(const uint32_t *table)
{
	const uint32_t bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
	const uint32_t *buckets = table + 4 + bloom_words * (sizeof(uintptr_t) / sizeof *table);
	return (struct gnu_hash){bucket_count, first_hashed, buckets, buckets + bucket_count};
}

static uint32_t end_of_run(const struct gnu_hash *table, uint32_t first)
{
	uint32_t end = first;
	for (bool more = first && first >= table->first_hashed; more; end++)
		more = !(table->chains[end - table->first_hashed] & 1);
	return end;
}

/* Finds the run of symbols that may hold `name`: one chain, or all under the old kind of table. */
static void find_candidates(const struct elf_module *module, const char *name, uint32_t *first,
                            uint32_t *end)
{
	*first = 0;
	*end = !module->gnu_hash && module->sysv_hash ? module->sysv_hash[1] : 0;
	if (!module->gnu_hash || !module->gnu_hash[0])
		return;
	const struct gnu_hash table = gnu_hash_of(module->gnu_hash);
	uint32_t hash = 5381;
	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	*first = table.buckets[hash % table.bucket_count];
	*end = end_of_run(&table, *first);
}

static uint32_t symbol_count(const struct elf_module *module)
{
	if (!module->gnu_hash)
		return module->sysv_hash ? module->sysv_hash[1] : 0;
	const struct gnu_hash table = gnu_hash_of(module->gnu_hash);
	uint32_t last_run = 0;
	for (uint32_t i = 0; i < table.bucket_count; i++)
		last_run = GREATER(last_run, table.buckets[i]);
	return end_of_run(&table, last_run);
}

const char *elf_function_at(const struct link_map *map, uint64_t offset)
{
	const struct elf_module module = elf_open(map);
	const uint32_t count = module.symbols && module.strings ? symbol_count(&module) : 0;
	for (uint32_t i = 0; i < count; i++) {
		const ElfW(Sym) *symbol = &module.symbols[i];
		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
		    offset - symbol->st_value < symbol->st_size)
			return module.strings + symbol->st_name;
	}
	return NULL;
}

ElfW(Sym) *elf_symbol(const struct elf_module *module, const char *name, const char *version)
{
	ElfW(Sym) *old_version = NULL;
	uint32_t index, end;
	if (!module->symbols || !module->strings)
		return NULL;
	for (find_candidates(module, name, &index, &end); index < end; index++) {
		ElfW(Sym) *symbol = &module->symbols[index];
		if (symbol->st_shndx == SHN_UNDEF ||
		    strcmp(module->strings + symbol->st_name, name) != 0)
			continue;
		const uint32_t number = module->versions ? module->versions[index] : 0;
		const char *defined =
		        version ? defined_version(module, number % VERSION_HIDDEN) : NULL;
		if (!version && number & VERSION_HIDDEN)
			old_version = symbol;
		else if (!defined || strcmp(defined, version) == 0)
			return symbol;
	}
	return old_version;
}

void *elf_address(const struct elf_module *module, const ElfW(Sym) *symbol)
{
	void *address = (void *)(module->map->l_addr + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ((void *(*)(uint64_t, void *))address)(getauxval(AT_HWCAP), NULL);
	return address;
}

void *elf_find(const struct link_map *map, const char *name)
{
	const struct elf_module module = elf_open(map);
	const ElfW(Sym) *symbol = elf_symbol(&module, name, NULL);
	return symbol ? elf_address(&module, symbol) : NULL;
}

const struct link_map *elf_definer(const struct link_map *from, const char *name)
{
	while (from && !elf_find(from, name))
		from = from->l_next;
	return from;
}

void *elf_resolve(const struct link_map *from, const char *name)
{
	const struct link_map *map = elf_definer(from, name);
	return map ? elf_find(map, name) : NULL;
}

void *elf_resolve_next(const char *name)
{
	const struct link_map *own = elf_wallprof();
	const struct link_map *map = elf_definer(own->l_next, name);
	/* Where wallprof was opened by dlopen, it comes after libc. */
	if (!map)
		map = elf_definer(elf_program(), name);
	return map && map != own ? elf_find(map, name) : NULL;
}

static void visit_imports(const struct elf_module *module, const struct relocations *table,
                          elf_import_visitor *visit, void *context)
{
	for (size_t i = 0; table->items && i < table->count; i++) {
		const ElfW(Rela) *relocation = &table->items[i];
		const uint32_t symbol = (uint32_t)ELF64_R_SYM(relocation->r_info);
		const uintptr_t slot = module->map->l_addr + relocation->r_offset;
		const uint64_t type = ELF64_R_TYPE(relocation->r_info);
		if (!symbol || slot % sizeof slot || !ARCH_RELOCATES_POINTER(type) ||
		    (relocation->r_addend && !ARCH_IGNORES_ADDEND(type)))
			continue;
		const struct elf_import import = {
		        .module = module,
		        .symbol = symbol,
		        .name = module->strings + module->symbols[symbol].st_name,
		        .slot = (void **)slot,
		        .lazy = table == &module->plt,
		};
		visit(&import, context);
	}
}

void elf_each_import(const struct link_map *map, elf_import_visitor *visit, void *context)
{
	const struct elf_module module = elf_open(map);
	visit_imports(&module, &module.data, visit, context);
	visit_imports(&module, &module.plt, visit, context);
}

const ElfW(Phdr) *elf_segments(const struct link_map *map, size_t *count)
{
	struct dl_find_object found;
	*count = 0;
	if (map == elf_program()) {
		*count = getauxval(AT_PHNUM);
		return (const ElfW(Phdr) *)getauxval(AT_PHDR);
	}
	if (_dl_find_object(map->l_ld, &found) != 0 ||
	    memcmp(found.dlfo_map_start, ELFMAG, SELFMAG) != 0)
		return NULL;
	const ElfW(Ehdr) *header = found.dlfo_map_start;
	/* Only the first page is sure to lie in memory as it does in the file. */
	if (header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > getauxval(AT_PAGESZ))
		return NULL;
	*count = header->e_phnum;
	return (const void *)((const char *)header + header->e_phoff);
}

static size_t note_padded(size_t size)
{
	return (size + 3) / 4 * 4;
}

void elf_build_id(const struct link_map *map, char *text, size_t size)
{
	struct writer out = {.buffer = text, .size = size};
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
		const uint8_t *at = (const uint8_t *)(map->l_addr + segment->p_vaddr);
		const uint8_t *const end = at + (segment->p_type == PT_NOTE ? segment->p_memsz : 0);
		while (!out.used && at + sizeof(ElfW(Nhdr)) <= end) {
			const ElfW(Nhdr) *note = (const void *)at;
			const uint8_t *value = at + sizeof *note + note_padded(note->n_namesz);
			at = value + note_padded(note->n_descsz);
			if (at <= end && note->n_type == NT_GNU_BUILD_ID &&
			    memcmp(note + 1, "GNU", 4) == 0)
				put_hex_bytes(&out, value, note->n_descsz);
		}
	}
	/* An id that was cut off would match no file, so it counts as none. */
	text[out.used < size ? out.used : 0] = '\0';
}
