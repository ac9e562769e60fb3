#include "python/python.h"

#include "base/config.h"
#include "base/elf_module.h"
#include "log/text.h"
#include "log/writer.h"
#include "python/frames.h"
#include "python/interpreter.h"
#include "python/objects.h"
#include "stacks/sites.h"
#include "store/store.h"

#include <dlfcn.h>
#include <string.h>

/* It is empty unless an interpreter's frames cannot be read. */
static char refusal[192];

static struct addresses addresses_of(const struct link_map *map)
{
	struct dl_find_object found;
	if (_dl_find_object(map->l_ld, &found) != 0)
		return (struct addresses){0};
	const uintptr_t start = (uintptr_t)found.dlfo_map_start;
	return (struct addresses){start, (uintptr_t)found.dlfo_map_end - start};
}

/* The program may hold the copy of a library's variable that is in use. */
static uintptr_t variable_of(const struct link_map *map, const char *name)
{
	void *const copy = elf_find(elf_program(), name);
	return (uintptr_t)(copy ? copy : elf_find(map, name));
}

static struct interpreter describe(const struct link_map *map, const char *version)
{
	const struct elf_module module = elf_open(map);
	const ElfW(Sym) *const loop = elf_symbol(&module, "_PyEval_EvalFrameDefault", NULL);
	return (struct interpreter){.layout = layout_of(version),
	                            .is_initialized = elf_find(map, "Py_IsInitialized"),
	                            .thread_state = elf_find(map, "PyGILState_GetThisThreadState"),
	                            .code_type = variable_of(map, "PyCode_Type"),
	                            .module = addresses_of(map),
	                            .loop = {loop ? (uintptr_t)elf_address(&module, loop) : 0,
	                                     loop ? loop->st_size : 0},
	                            .wallprof = addresses_of(elf_wallprof()),
	                            .greenlet = interpreter.greenlet};
}

/* Returns null if the frames can be read. Some builds have a function that no other has. */
static const char *obstacle(const struct link_map *map, const struct interpreter *found)
{
	if (elf_find(map, "_Py_DecRefShared"))
		return "is a free-threaded build";
	if (elf_find(map, "_Py_NegativeRefcount"))
		return "is a debug build";
	if (!found->layout)
		return "is not a release that wallprof knows";
	if (!found->is_initialized || !found->thread_state || !found->code_type)
		return "does not export its functions";
	if (FIELD(uintptr_t, found->code_type, OBJECT_TYPE) != variable_of(map, "PyType_Type"))
		return "lays its objects out in another way";
	return interpreter_is_loaded() ? "is the second interpreter in the process" : NULL;
}

static void refuse(const char *version, const char *why)
{
	char number[16];
	struct writer out = WRITER(refusal);
	copy_text(number, LESSER(strcspn(version, " ") + 1, sizeof number), version);
	put_text(&out, "Python ", number, " ", why,
	         ": its stacks have only native frames, and its small objects were not measured");
	store_warning(PROBLEM_PYTHON, writer_string(&out));
}

void python_notice_module(const struct link_map *map)
{
	if (config.stacks == STACKS_OFF)
		return;
	if (elf_find(map, "PyInit__greenlet"))
		interpreter.greenlet = addresses_of(map);
	const char *(*const version_of)(void) = elf_find(map, "Py_GetVersion");
	if (!version_of)
		return;
	const char *const version = version_of();
	const struct interpreter found = describe(map, version);
	/* A library that is loaded again where it was needs new hooks, and nothing else. */
	if (found.is_initialized != interpreter.is_initialized || !found.is_initialized) {
		const char *const why = obstacle(map, &found);
		if (why && !*refusal)
			refuse(version, why);
		if (why)
			return;
		interpreter = found;
		sites_walk_with(frames_walk);
	}
	objects_follow(map);
}

void python_notice_all_modules(void)
{
	/* The loader lists a module before it has relocated it, and finds it only after. */
	for (const struct link_map *map = elf_program(); map; map = map->l_next)
		if (addresses_of(map).size)
			python_notice_module(map);
}

void python_after_fork(void)
{
	if (*refusal)
		store_warning(PROBLEM_PYTHON, refusal);
	objects_after_fork();
}
