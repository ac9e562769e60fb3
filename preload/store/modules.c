#include "store/modules.h"

#include "alloc/heap.h"
#include "base/elf_module.h"
#include "base/hash_table.h"
#include "base/lock.h"
#include "store/store.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { LOADED_LIMIT = 1024, MODULE_ID_LIMIT = UINT16_MAX };

/* A module while it is loaded. The slot is free when `map` is null. */
static struct loaded {
	const struct link_map *map;
	uintptr_t bias;
	const struct record_module *recorded; /* in the present record, or null */
} loaded[LOADED_LIMIT];

static uint32_t loaded_count, unloads, last_id;
static struct lock modules_lock;

static const char *path_of(const struct link_map *map)
{
	return map->l_name && *map->l_name ? map->l_name : record->identity.exe;
}

static const struct record_module *record_module(const struct link_map *map)
{
	static char path[RECORD_PATH_BYTES];
	struct line_writer out = LINE_WRITER(path);
	if (*path_of(map) != '/' && strchr(path_of(map), '/') &&
	    sys(getcwd, path, sizeof path) > 0) {
		out.used = strlen(path);
		put_text(&out, "/");
	}
	put_text(&out, path_of(map));
	line_string(&out);

	struct record_module draft = {0};
	dynamic_build_id(map, draft.build_id, sizeof draft.build_id);
	struct stat status;
	if (!*draft.build_id && sys(newfstatat, AT_FDCWD, path, &status) == 0)
		put_file_stamp(&LINE_WRITER(draft.build_id), &status);
	const uint64_t hash = hash_bytes(hash_bytes(HASH_SEED, path, strlen(path)), draft.build_id,
	                                 sizeof draft.build_id);
	struct record_module *module = map_get((uintptr_t)&record->heap, hash);
	if (module || last_id == MODULE_ID_LIMIT || !(module = store_take(sizeof *module)))
		return module;
	*module = draft;
	module->id = ++last_id;
	module->path = store_text(path);
	map_put((uintptr_t)&record->heap, hash, module);
	store_push(&record->heap.modules, module, &module->next);
	return module;
}

static struct loaded *slot_of(const struct link_map *map)
{
	for (uint32_t i = 0; i < __atomic_load_n(&loaded_count, __ATOMIC_ACQUIRE); i++)
		if (__atomic_load_n(&loaded[i].map, __ATOMIC_ACQUIRE) == map)
			return &loaded[i];
	return NULL;
}

static const struct loaded *learn(const struct link_map *map)
{
	struct loaded *slot = slot_of(map);
	if ((slot && slot->recorded) || !lock_take(&modules_lock))
		return slot && slot->recorded ? slot : NULL;
	if (!(slot = slot_of(map)) && !(slot = slot_of(NULL)) && loaded_count < LOADED_LIMIT)
		slot = &loaded[loaded_count];
	if (slot) {
		heap_watch(map);
		slot->bias = map->l_addr;
		slot->recorded = record_module(map);
		__atomic_store_n(&slot->map, map, __ATOMIC_RELEASE);
		__atomic_store_n(&loaded_count, loaded_count + (slot == loaded + loaded_count),
		                 __ATOMIC_RELEASE);
	} else {
		unloads++; /* it cannot be watched, so assume the worst */
	}
	lock_release(&modules_lock);
	return slot && slot->recorded ? slot : NULL;
}

uint32_t modules_translate(void *const *addresses, uint32_t count, uint64_t *frames)
{
	/* Consecutive frames are mostly in the same few modules. */
	struct span {
		uintptr_t start, size, to_frame;
		bool skipped;
	} spans[4] = {{0}};
	uint32_t depth = 0, oldest = 0;
	for (uint32_t i = 0; i < count && depth < STACK_DEPTH_LIMIT; i++) {
		const uintptr_t address = (uintptr_t)addresses[i];
		struct span *span = spans;
		while (span < spans + COUNT_OF(spans) && address - 1 - span->start >= span->size)
			span++;
		if (span == spans + COUNT_OF(spans)) {
			struct dl_find_object found;
			span = &spans[oldest++ % COUNT_OF(spans)];
			*span = (struct span){0};
			if (_dl_find_object((void *)(address - 1), &found) == 0) {
				span->skipped = found.dlfo_link_map->l_ld == _DYNAMIC;
				const struct loaded *module =
				        span->skipped ? NULL : learn(found.dlfo_link_map);
				span->start = (uintptr_t)found.dlfo_map_start;
				span->size = (uintptr_t)found.dlfo_map_end - span->start;
				span->to_frame = module ? ((uint64_t)module->recorded->id
				                           << FRAME_OFFSET_BITS) -
				                                  module->bias
				                        : 0;
			}
		}
		if (!span->skipped && address)
			frames[depth++] = span->to_frame
			                          ? address + span->to_frame
			                          : address % (UINT64_C(1) << FRAME_OFFSET_BITS);
	}
	return depth;
}

const struct link_map *modules_map_of(const void *address)
{
	struct dl_find_object found;
	return address && _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map
	                                                                : NULL;
}

record_offset modules_locate(const void *address, uint64_t *offset)
{
	const struct link_map *map = modules_map_of(address);
	const struct loaded *module = map ? learn(map) : NULL;
	*offset = (uintptr_t)address - (module ? module->bias : 0);
	return module ? offset_of(module->recorded) : 0;
}

const char *modules_file_name(const void *address)
{
	const struct link_map *map = modules_map_of(address);
	return map ? base_name(path_of(map)) : NULL;
}

uint32_t modules_unloads(void)
{
	return __atomic_load_n(&unloads, __ATOMIC_ACQUIRE);
}

void modules_note_free(const void *block)
{
	struct loaded *slot = slot_of(block);
	if (!slot)
		return;
	__atomic_fetch_add(&unloads, 1, __ATOMIC_RELEASE);
	__atomic_store_n(&slot->map, NULL, __ATOMIC_RELEASE);
}

void modules_after_fork(void)
{
	lock_release(&modules_lock);
	last_id = 0;
	for (uint32_t i = 0; i < loaded_count; i++)
		loaded[i].recorded = NULL;
}
