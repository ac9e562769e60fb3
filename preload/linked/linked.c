#include "linked/linked.h"

#include "base/config.h"
#include "base/elf_module.h"
#include "base/side_stack.h"
#include "linked/plan_source.h"
#include "log/text.h"
#include "state/thread.h"
#include "store/module_path.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>
#include <sys/single_threaded.h>

/* The loader's lock covers these, or else the program has not started. */
static const struct link_map *last_at_start;
static const struct link_map *opened; /* It is null at the start. */
static const stand_in *functions;

static const char *name_of(const struct link_map *map)
{
	return base_name(map == elf_program() ? identity.exe : module_given_path(map));
}

static void note_unseen(const struct link_map *map, const struct plan *plan, const char *obstacle)
{
	if (*identity.linked_unseen)
		return;
	struct writer out = WRITER(identity.linked_unseen);
	put_text(&out, name_of(map), " has ", plan->allocator.name, " " LINKED_TEXT, obstacle,
	         *plan->way_out ? ". " : "", plan->way_out);
	writer_string(&out);
}

static const char *route(const struct link_map *map, const struct plan *plan, uint8_t owner)
{
	if (!plan->entry_count)
		return plan->obstacle;
	if (!opened && !__libc_single_threaded)
		return "a thread had started before they could be routed";
	const char *const obstacle = detours_apply(map, plan, owner, functions);
	if (obstacle)
		return obstacle;
	real_allocator_add_linked(owner, map, plan);
	if (plan->defines_malloc && !opened && elf_definer(elf_program(), "malloc") == map)
		identity.bypassed = real_allocator.is_bypassed = false;
	return NULL;
}

static void take_plan(const struct link_map *map, const struct plan *plan)
{
	uint8_t owner = 1;
	while (owner < RECORD_ALLOCATORS && *identity.linked[owner].name)
		owner++;
	const char *const obstacle = owner < RECORD_ALLOCATORS
	                                     ? route(map, plan, owner)
	                                     : "too many allocators have been loaded";
	if (obstacle)
		note_unseen(map, plan, obstacle);
	if (owner < RECORD_ALLOCATORS) {
		identity.linked[owner] = plan->allocator;
		identity.linked[owner].is_routed = !obstacle;
		identity.linked[owner].is_in_program = map == elf_program();
	}
	record->identity = identity;
	record_seal(record);
}

static void note_madvise(const struct elf_import *import, void *is_imported)
{
	*(bool *)is_imported |= strcmp(import->name, "madvise") == 0;
}

static void fetch_plans(void *map)
{
	char text[256];
	if (plans_fetch(map, take_plan))
		return;
	struct writer out = WRITER(text);
	put_text(&out, name_of(map),
	         " was not checked for an allocator of its own: the launcher gave no answer");
	store_warning(PROBLEM_UNCHECKED, writer_string(&out));
}

/* Each allocator imports madvise() and few other modules do, so most programs ask for nothing. */
static void consider(const struct link_map *map)
{
	bool imports_madvise = false;
	if (map != elf_wallprof() && (map != real_allocator.map || real_allocator.is_bypassed))
		elf_each_import(map, note_madvise, &imports_madvise);
	if (imports_madvise)
		side_stack_run(fetch_plans, (void *)map, JOB_LONG);
}

static void consider_first_modules(void)
{
	for (const struct link_map *map = elf_program(); map; map = map->l_next) {
		last_at_start = map;
		consider(map);
	}
}

static void consider_opened(void)
{
	consider(opened);
}

static bool was_there_at_start(const struct link_map *wanted)
{
	const struct link_map *map = elf_program();
	while (map && map != wanted && map != last_at_start)
		map = map->l_next;
	return map == wanted;
}

void linked_route(const void *caller, const stand_in stand_ins[SORT_COUNT])
{
	if (!config.run)
		return;
	functions = stand_ins;
	if (!last_at_start)
		return thread_run_aside(consider_first_modules);
	const struct link_map *const map = caller ? modules_map_of(caller) : NULL;
	if (map && !was_there_at_start(map)) {
		opened = map;
		thread_run_aside(consider_opened);
	}
}
