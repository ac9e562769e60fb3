/* Does for a running host what the loader does for a preloaded one: it points the imports of every
 * module at wallprof's functions. It also points them back. The library is never unloaded. */
#include "base/config.h"
#include "base/elf_patch.h"
#include "entry/fast_path.h"
#include "log/text.h"
#include "log/writer.h"
#include "python/python.h"
#include "record/injection.h"
#include "runtime/process.h"
#include "store/mapping.h"
#include "store/module_path.h"
#include "store/modules.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static const char *const other_symbols[] = {
        "reallocarray", "pthread_create", "syscall", "prctl",    "clone",  "_Fork",   "daemon",
        "_exit",        "_Exit",          "execve",  "execv",    "execvp", "execvpe", "execl",
        "execle",       "execlp",         "fexecve", "execveat", "setns",  "mmap",    "mmap64",
        "munmap",       "mremap",         "madvise", "shmat",    "shmdt",  "brk",     "sbrk"};

static struct route {
	const char *name;
	void *real, *ours;
	bool is_allocator;
} routes[ENTRY_COUNT + COUNT_OF(other_symbols)];
static size_t route_count;

static int by_name(const void *name, const void *route)
{
	return strcmp(name, ((const struct route *)route)->name);
}

/* Keeps the routes sorted. A large program has a million imports to look up. */
static void add_route(struct route route)
{
	size_t at = route_count++;
	for (; at && by_name(route.name, &routes[at - 1]) < 0; at--)
		routes[at] = routes[at - 1];
	routes[at] = route;
}

static const struct route *route_of(const char *name)
{
	return bsearch(name, routes, route_count, sizeof *routes, by_name);
}

/* The C++ library's own operators need no route, since they call malloc and free. */
static void find_routes(void)
{
	const struct link_map *const own = elf_wallprof();
	for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
		const char *const name = entry_symbols[entry];
		void *const ours = entry < FIRST_EXTENSION ? elf_find(own, name)
		                                           : (void *)counted_extensions[entry];
		if (real_allocator.is_own[entry])
			add_route((struct route){name, (void *)real_allocator.functions[entry],
			                         ours, true});
	}
	for (size_t i = 0; i < COUNT_OF(other_symbols); i++) {
		const char *const name = other_symbols[i];
		add_route((struct route){name, elf_resolve(elf_program(), name),
		                         elf_find(own, name), false});
	}
}

/* The loader has bound some modules, such as those of RTLD_DEEPBIND, to another allocator. */
static void check_binding(const struct elf_import *import, void *is_foreign)
{
	const struct route *const route = route_of(import->name);
	void *const target = *import->slot;
	if (!route || target == route->real || target == route->ours)
		return;
	const struct link_map *const owner = modules_map_of(target);
	if (owner && elf_find(owner, import->name) == target)
		*(bool *)is_foreign = true;
}

static bool can_route(const struct link_map *map)
{
	if (map == elf_wallprof() || elf_find(map, "gnu_get_libc_version"))
		return true;
	bool is_foreign = elf_find(map, "malloc");
	elf_each_import(map, check_binding, &is_foreign);
	return !is_foreign;
}

/* One module's turn. */
struct pass {
	bool on, may_change;
	bool has_missed; /* A slot is not as was asked. */
};

static void route_slot(const struct link_map *map, void **slot, const struct route *route,
                       struct pass *pass)
{
	void *const from = pass->on ? route->real : route->ours;
	void *const to = pass->on ? route->ours : route->real;
	if (*slot == from &&
	    !(pass->may_change && elf_replace(map, slot, (uintptr_t)from, (uintptr_t)to)))
		pass->has_missed |= route->is_allocator || !pass->on;
}

/* The host may point a variable of its own anywhere. And a program that is not position independent
 * gives a function the address of its own PLT entry, which is routed. */
static bool leads_elsewhere(const struct elf_import *import, const struct route *route)
{
	void *const target = *import->slot;
	const struct link_map *const program = elf_program();
	if (!target || target == route->ours || target == route->real)
		return false;
	return import->lazy || (elf_is_read_only(import->module->map, import->slot) &&
	                        (program->l_addr || modules_map_of(target) != program));
}

/* A lazy slot first leads to a PLT entry, which pushes a number, or %r11 if mold made it. Other
 * code in the module is a hook of the host's, which must stay. */
static bool is_unbound(const struct elf_import *import, const struct route *route)
{
	static const char endbr64[] = "\xf3\x0f\x1e\xfa", push_r11[] = "\x41\x53";
	enum { PUSH_NUMBER = 0x68 };
	const char *code = *import->slot;
	if (!import->lazy || code == route->ours || modules_map_of(code) != import->module->map)
		return false;
	if (strncmp(code, endbr64, strlen(endbr64)) == 0)
		code += strlen(endbr64);
	return *code == PUSH_NUMBER || strncmp(code, push_r11, strlen(push_r11)) == 0;
}

static void route_import(const struct elf_import *import, void *context)
{
	struct pass *const pass = context;
	const struct link_map *const map = import->module->map;
	const struct route *const route = route_of(import->name);
	if (!route)
		return;
	if (pass->on && pass->may_change && is_unbound(import, route))
		elf_patch(map, import->slot, (uintptr_t)route->real);
	route_slot(map, import->slot, route, pass);
	pass->has_missed |= pass->on && route->is_allocator && leads_elsewhere(import, route);
}

/* The loader imports no allocator. It keeps pointers to one among its read-only data, and wallprof
 * hears through them that a module was unloaded. */
static void route_loader(const struct link_map *map, struct pass *pass)
{
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
		void **const words = (void **)(map->l_addr + segment->p_vaddr);
		const size_t length =
		        segment->p_type == PT_GNU_RELRO ? segment->p_memsz / sizeof *words : 0;
		for (enum entry entry = 0; entry <= ENTRY_REALLOC; entry++) {
			const struct route *const route = route_of(entry_symbols[entry]);
			for (size_t i = 0; route && i < length; i++)
				route_slot(map, &words[i], route, pass);
		}
	}
}

/* Lists the modules in which a slot was missed. */
static void route_modules(bool on, struct writer *missed)
{
	for (const struct link_map *map = elf_program(); map; map = map->l_next) {
		/* The loader lists a module before it has relocated it, and finds it only after. */
		if (modules_map_of(map->l_ld) != map)
			continue;
		const bool is_loader = map->l_addr == getauxval(AT_BASE);
		struct pass pass = {.on = on, .may_change = !on || is_loader || can_route(map)};
		if (is_loader)
			route_loader(map, &pass);
		else
			elf_each_import(map, route_import, &pass);
		/* The allocator's calls to itself are not the host's. */
		const bool is_allocator = map == real_allocator.map && !pass.may_change;
		if (pass.has_missed && !is_allocator)
			put_text(missed, missed->used ? ", " : "",
			         base_name(module_given_path(map)));
	}
}

struct request {
	bool on;
	const char *problem;
};

static int serve_request(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)info;
	(void)size;
	struct request *const request = data;
	if (!strstr(elf_wallprof()->l_name, INJECTED_MARK)) {
		request->problem = "it has loaded wallprof by itself";
		return 1;
	}
	config.is_injected = true;
	if (request->on && !process_resume())
		request->problem =
		        process_is_off() ? "wallprof is off in it: its record was destroyed, or it "
		                           "has no memory"
		                         : "wallprof cannot create its record in /tmp or /dev/shm";
	const bool on = request->on && !request->problem;
	if (on && !route_count)
		find_routes();
	if (on)
		python_notice_all_modules();
	char names[sizeof identity.unrouted];
	struct writer missed = WRITER(names);
	route_modules(on, &missed);
	if (on)
		process_note_unrouted(writer_string(&missed));
	else
		process_pause();
	if (!request->on && missed.used)
		request->problem = "some of its imports can no longer be changed";
	return 1;
}

/* dl_iterate_phdr() holds a lock that keeps modules from being unloaded, and two requests apart. */
EXPORT const char *wallprof_route_(int on)
{
	HOLD_FLOATS;
	struct request request = {.on = on};
	dl_iterate_phdr(serve_request, &request);
	return request.problem;
}
