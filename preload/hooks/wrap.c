#include "hooks/wrap.h"

#include "base/elf_patch.h"
#include "hooks/wrap_call.h"
#include "log/text.h"
#include "state/wrap_patterns.h"
#include "store/modules.h"
#include "store/store.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/auxv.h>

static unsigned long long loads_seen;
static const struct link_map *last_at_start;

/* What wrap_import() needs to know about the modules that it is given. */
struct batch {
	bool came_by_dlopen;
	/* These are the host's own functions, and the first is null without a C++ library. */
	char *(*demangle)(const char *, char *, size_t *, int *);
	void (*free)(void *);
};

/* "int ns::f<int>[abi:cxx11](char) const" becomes "ns::f<int>". */
static void strip_signature(char *name)
{
	char *end = strrchr(name, ')');
	for (int depth = 0; end && end > name; end--) {
		if (*end == ')')
			depth++;
		else if (*end == '(' && --depth == 0)
			break;
	}
	if (end)
		*end = '\0';
	end = strstr(name, "[abi:");
	if (end)
		*end = '\0';
	/* A return type ends at the last space outside brackets. */
	const char *start = name;
	int depth = 0;
	for (const char *at = name; *at && strncmp(at, "operator", strlen("operator")) != 0; at++) {
		if (*at == '<' || *at == '(')
			depth++;
		else if (*at == '>' || *at == ')')
			depth--;
		else if (*at == ' ' && !depth)
			start = at + 1;
	}
	memmove(name, start, strlen(start) + 1);
}

/* Returns a bit for each pattern that matches the name. */
static uint64_t patterns_matching(const char *name)
{
	uint64_t matched = 0;
	for (uint32_t i = 0; i < wrap_patterns.count; i++) {
		const char *pattern = wrap_patterns.items[i].text;
		if (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0)
			matched |= UINT64_C(1) << i;
	}
	return matched;
}

static void *function_in(const struct link_map *map, const struct elf_import *import)
{
	const struct elf_module module = elf_open(map);
	const ElfW(Sym) *symbol = elf_symbol(&module, import->name, elf_import_version(import));
	const int type = symbol ? ELF64_ST_TYPE(symbol->st_info) : STT_NOTYPE;
	return type == STT_FUNC || type == STT_GNU_IFUNC ? elf_address(&module, symbol) : NULL;
}

/* Returns the function that the loader has bound the import to, or surely will. Otherwise null. */
static void *target_of(const struct elf_import *import, bool came_by_dlopen)
{
	void *first = NULL;
	uint32_t definitions = 0, definitions_at_start = 0;
	for (const struct link_map *map = elf_program(); map; map = map->l_next) {
		void *const function = function_in(map, import);
		if (function && function == *import->slot)
			return function;
		if (function && definitions++ == 0)
			first = function;
		if (map == last_at_start)
			definitions_at_start = definitions;
	}
	const bool is_unbound =
	        import->lazy && modules_map_of(*import->slot) == import->module->map;
	/* For a module that came by dlopen, the order of search is not that of the list. */
	const bool is_certain = definitions == 1 || (!came_by_dlopen && definitions_at_start);
	return is_unbound && is_certain ? first : NULL;
}

/* The first of the patterns that match decides what kind of scope the function makes. */
static void redirect(const struct elf_import *import, void *target, const char *text,
                     uint64_t matched)
{
	const struct wrap_pattern *pattern = &wrap_patterns.items[__builtin_ctzll(matched)];
	const struct name *name = name_intern(text, pattern->kind, NULL, pattern->is_spike,
	                                      &(struct origin){.address = target});
	const char *thunk = name->enabled ? wrap_call_thunk(target, name, pattern->limit_us) : NULL;
	name->text->patterns |= matched;
	if (thunk && elf_patch(import->module->map, import->slot, (uintptr_t)thunk))
		wrap_patterns.found |= matched;
	record->patterns_found = wrap_patterns.found;
}

static void wrap_import(const struct elf_import *import, void *context)
{
	static char bare[RECORD_PATH_BYTES];
	const struct batch *batch = context;
	const bool is_mangled = batch->demangle && strncmp(import->name, "_Z", 2) == 0;
	char *const demangled =
	        is_mangled ? batch->demangle(import->name, NULL, NULL, &(int){0}) : NULL;
	uint64_t matched = patterns_matching(import->name);
	if (demangled) {
		copy_text(bare, sizeof bare, demangled);
		strip_signature(bare);
		matched |= patterns_matching(demangled) | patterns_matching(bare);
	}
	void *const target = matched && !wrap_is_unsafe(import->name)
	                             ? target_of(import, batch->came_by_dlopen)
	                             : NULL;
	if (target)
		redirect(import, target, demangled ? demangled : import->name, matched);
	batch->free(demangled);
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
	(void)size;
	*(unsigned long long *)loads = info->dlpi_adds;
	return 1;
}

void wrap_new_modules(void)
{
	unsigned long long loads = 0;
	dl_iterate_phdr(count_loads, &loads);
	if (loads == loads_seen)
		return;
	struct batch batch = {
	        .came_by_dlopen = last_at_start,
	        .demangle =
	                (__typeof__(batch.demangle))elf_resolve(elf_program(), "__cxa_demangle"),
	        .free = (__typeof__(batch.free))elf_resolve(elf_program(), "free"),
	};
	const struct link_map *map = elf_program();
	while (map->l_next)
		map = map->l_next;
	if (!last_at_start) {
		last_at_start = map;
		wrap_patterns_parse();
	}
	/* New modules are at the end of the list. The loader's own imports are left alone. */
	for (; map && loads_seen < loads; map = map->l_prev, loads_seen++) {
		const bool is_loader = map->l_addr && map->l_addr == getauxval(AT_BASE);
		if (map != elf_wallprof() && !is_loader)
			elf_each_import(map, wrap_import, &batch);
	}
	loads_seen = loads;
}
