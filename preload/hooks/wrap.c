/* Chooses the functions to wrap, and points their imports at thunks. wrap_call.c does the calls. */
#include "hooks/wrap.h"

#include "base/config.h"
#include "base/elf_module.h"
#include "base/warn.h"
#include "state/thread.h"
#include "store/modules.h"
#include "store/store.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

struct wrapped wrapped_functions[ARCH_WRAP_FUNCTIONS];
uint32_t wrap_vector_components;

static struct pattern {
	char *text;
	enum kind kind;
	bool is_spike;
	uint64_t limit_us;
} patterns[RECORD_PATTERNS];

static struct {
	uint32_t patterns, functions;
	uint64_t found;
	bool started;
	unsigned long long modules_seen;
	const struct link_map *last_at_start;
	char *(*demangle)(const char *, char *, size_t *, int *);
} wrap;

/* These return twice, end a child of vfork, switch stacks or look at their return address; or
 * wallprof has its own way.
 */
static bool is_unsafe(const char *name)
{
	static const char *const globs[] = {
	        "*setjmp",
	        "*longjmp",
	        "*longjmp_chk",
	        "*vfork",
	        "exec[lv]*",
	        "fexecve",
	        "_[eE]xit",
	        "clone",
	        "__clone",
	        "syscall",
	        "[gs]etcontext",
	        "swapcontext",
	        "makecontext",
	        "dlopen",
	        "dlmopen",
	        "dlsym",
	        "dlvsym",
	        "dl_iterate_phdr",
	        "_dl_*",
	        "backtrace",
	        "_Unwind_*",
	        "__cxa_*throw*",
	        "__g??_personality_*",
	        "*mcount",
	        "__fentry__",
	        "__tls_get_addr",
	        "__libc_start_main",
	        "__gmon_start__",
	        "__cyg_profile_*",
	        "wallprof_*",
	        "__morestack*",
	        "_U*_getcontext",
	        "unw_*",
	        "jump_fcontext",
	        "ontop_fcontext",
	};
	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (fnmatch(globs[i], name, 0) == 0)
			return true;
	return false;
}

static void complain(const char *name, const char *problem)
{
	char text[320];
	struct line_writer out = LINE_WRITER(text);
	put_text(&out, "WALLPROF_WRAP: '");
	put_bytes(&out, name, strnlen(name, 128));
	put_text(&out, "' ");
	put_text(&out, problem);
	warn(line_string(&out));
	store_note(text);
}

static bool parse_limit(const char *text, uint64_t *limit_us)
{
	static const char *const units[] = {"us", "ms", "s"};
	static const uint64_t scales[] = {1, 1000, 1000000};
	const char *const start = text;
	uint64_t thousandths = parse_digits(&text) % (UINT64_C(1) << 32) * 1000;
	if (*text == '.')
		for (uint64_t place = 100; *++text >= '0' && *text <= '9'; place /= 10)
			thousandths += (uint64_t)(*text - '0') * place;
	const int unit = *text ? word_index(units, COUNT_OF(units), text) : 0;
	*limit_us = unit < 0 ? 0 : thousandths * scales[unit] / 1000;
	return unit >= 0 && text > start;
}

static void parse_suffix(struct pattern *pattern)
{
	char *const colon = strrchr(pattern->text, ':');
	pattern->kind = KIND_SCOPE;
	if (!colon || colon == pattern->text || colon[-1] == ':' || strchr(colon, ']'))
		return;
	const int kind = word_index(kind_names, KIND_LEAF + 1, colon + 1);
	pattern->is_spike =
	        strncmp(colon + 1, "spike=", 6) == 0 && parse_limit(colon + 7, &pattern->limit_us);
	if (kind < 0 && !pattern->is_spike) {
		complain(pattern->text, "has a bad suffix: valid ones are :scope, :stage, :leaf "
		                        "and :spike=10ms; using :scope");
	} else if (kind >= 0) {
		pattern->kind = (enum kind)kind;
	}
	*colon = '\0';
}

static void parse_patterns(void)
{
	const char *list = config.wrap, *item;
	for (size_t length; list_next(&list, &item, &length);) {
		struct pattern pattern = {.text = (char *)arena_copy(item, length)};
		if (!pattern.text)
			continue;
		parse_suffix(&pattern);
		if (!ARCH_X86)
			complain(pattern.text, "is ignored: wrapping works only on x86-64");
		else if (is_unsafe(pattern.text) && !strpbrk(pattern.text, "*?["))
			complain(pattern.text, "is refused: it cannot be wrapped safely");
		else if (wrap.patterns == RECORD_PATTERNS)
			complain(pattern.text, "is ignored: the limit is 64 patterns");
		else
			patterns[wrap.patterns++] = pattern;
	}
}

void wrap_record(void)
{
	for (uint32_t i = 0; i < wrap.patterns; i++)
		record->patterns[i] = store_text(patterns[i].text);
	record->patterns_found = wrap.found;
}

static bool matches(const char *pattern, const char *name)
{
	return pattern && (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0);
}

/* "int ns::f<int>[abi:cxx11](char) const" is also called "ns::f<int>". */
static void strip_signature(char *name)
{
	char *end = strrchr(name, ')'), *start = name;
	for (int depth = 0; end && end > name && (depth += (*end == ')') - (*end == '(')) > 0;)
		end--;
	if (end)
		*end = '\0';
	if ((end = strstr(name, "[abi:")))
		*end = '\0';
	int depth = 0;
	for (char *at = name; *at && strncmp(at, "operator", 8) != 0; at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (*at == ' ' && !depth)
			start = at + 1;
	}
	memmove(name, start, strlen(start) + 1);
}

/* The function that the loader binds, or will bind, the import to. Null if that is not certain. */
static void *target_of(const struct import *import, bool loaded_later)
{
	const char *const version = dynamic_import_version(import);
	const struct link_map *first = NULL;
	void *address = NULL;
	bool at_start = true, first_at_start = false, rivals = false;
	for (const struct link_map *map = dynamic_first(); map; map = map->l_next) {
		const struct dynamic module = dynamic_open(map);
		const ElfW(Sym) *symbol = dynamic_symbol(&module, import->name, version);
		const int type = symbol ? ELF64_ST_TYPE(symbol->st_info) : STT_NOTYPE;
		if (type == STT_FUNC || type == STT_GNU_IFUNC) {
			void *const candidate = dynamic_address(&module, symbol);
			if (candidate == *import->slot)
				return candidate;
			rivals = first;
			if (!first)
				first = map, address = candidate, first_at_start = at_start;
		}
		at_start = at_start && map != wrap.last_at_start;
	}
	/* Not bound yet. For a module that came by dlopen, the order of search is not the list's.
	 */
	const bool unbound = import->lazy && modules_map_of(*import->slot) == import->module->map;
	return unbound && (!rivals || (!loaded_later && first_at_start)) ? address : NULL;
}

static const char *thunk_for(void *target, const struct name *name, uint64_t limit_us)
{
	const char *thunk = map_get((uintptr_t)name, (uintptr_t)target);
	if (thunk)
		return thunk;
	if (wrap.functions == ARCH_WRAP_FUNCTIONS) {
		store_trouble(TROUBLE_WRAP_FULL);
		return NULL;
	}
	wrapped_functions[wrap.functions] = (struct wrapped){target, name, limit_us, 0};
#if ARCH_X86
	thunk = wrap_thunks + (size_t)wrap.functions++ * ARCH_STUB_BYTES;
#endif
	map_put((uintptr_t)name, (uintptr_t)target, (void *)thunk);
	return thunk;
}

static void wrap_import(const struct import *import, void *loaded_later)
{
	static char bare[RECORD_PATH_BYTES];
	int status;
	char *const demangled = wrap.demangle && strncmp(import->name, "_Z", 2) == 0
	                                ? wrap.demangle(import->name, NULL, NULL, &status)
	                                : NULL;
	copy_text(bare, sizeof bare, demangled ? demangled : import->name);
	strip_signature(bare);
	uint64_t matched = 0;
	for (uint32_t i = 0; i < wrap.patterns; i++) {
		const char *pattern = patterns[i].text;
		matched |= (uint64_t)(matches(pattern, import->name) ||
		                      (demangled &&
		                       (matches(pattern, demangled) || matches(pattern, bare))))
		           << i;
	}
	void *const target = matched && !is_unsafe(import->name)
	                             ? target_of(import, *(bool *)loaded_later)
	                             : NULL;
	if (target) {
		const struct pattern *pattern = &patterns[__builtin_ctzll(matched)];
		const struct name *name =
		        name_intern(demangled ? demangled : import->name, pattern->kind, NULL,
		                    pattern->is_spike, &(struct origin){.address = target});
		const char *thunk =
		        name->enabled ? thunk_for(target, name, pattern->limit_us) : NULL;
		name->text->patterns |= matched;
		if (thunk && dynamic_patch(import->module->map, import->slot, (uintptr_t)thunk))
			record->patterns_found = wrap.found |= matched;
	}
	free(demangled);
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
	(void)size;
	*(unsigned long long *)loads = info->dlpi_adds;
	return 1;
}

static void wrap_modules(unsigned long long count)
{
	bool loaded_later = wrap.last_at_start;
	const struct link_map *map = dynamic_first();
	while (map->l_next)
		map = map->l_next;
	if (!loaded_later)
		wrap.last_at_start = map;
	void *demangle = NULL;
	dynamic_definer(dynamic_first(), "__cxa_demangle", NULL, &demangle);
	wrap.demangle = (__typeof__(wrap.demangle))demangle;
	/* New modules are at the end of the list. The loader's own imports are left alone. */
	for (; map && count--; map = map->l_prev) {
		const struct dynamic module = dynamic_open(map);
		if (map != dynamic_self() && (!map->l_addr || map->l_addr != getauxval(AT_BASE)))
			dynamic_each_import(&module, wrap_import, &loaded_later);
	}
}

static void catch_up(void)
{
	if (!wrap.started) {
		wrap.started = true;
		wrap_vector_components = arch_vector_components();
		parse_patterns();
		wrap_record();
	}
	unsigned long long loads = 0;
	dl_iterate_phdr(count_loads, &loads);
	if (wrap.patterns && loads != wrap.modules_seen)
		wrap_modules(loads - wrap.modules_seen);
	wrap.modules_seen = loads;
}

void wrap_new_modules(void)
{
	if (config.wrap)
		thread_run_aside(catch_up);
}
