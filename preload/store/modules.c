#include "store/modules.h"

#include "base/block_filter.h"
#include "base/elf_module.h"
#include "base/hash_table.h"
#include "base/lock.h"
#include "base/system.h"
#include "log/writer.h"
#include "store/module_path.h"
#include "store/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { LOADED_LIMIT = 1024, MODULE_ID_LIMIT = INT16_MAX };

/* No return address has this bit, and no frame. */
static const uintptr_t named_mark = UINT64_C(1) << 63;

/* A slot holds a module while it is loaded, and is free when `map` is null. */
static struct loaded {
	const struct link_map *map;
	const struct record_module *recorded; /* It is null until the present record has it. */
} loaded[LOADED_LIMIT];

static uint32_t loaded_count, unloads, last_id;
static struct lock modules_lock;
static const struct record_module *generated_code;

static const struct record_module *add_to_record(const char *path,
                                                 const struct record_module *draft)
{
	const uint64_t hash = hash_bytes(hash_bytes(HASH_SEED, path, strlen(path)), draft->build_id,
	                                 sizeof draft->build_id);
	struct record_module *module = hash_get((uintptr_t)&record->heap, hash);
	if (module || last_id == MODULE_ID_LIMIT)
		return module;
	module = store_take(sizeof *module);
	if (!module)
		return NULL;
	*module = *draft;
	module->id = ++last_id;
	module->path = store_text(path);
	hash_put((uintptr_t)&record->heap, hash, module);
	store_push(&record->heap.modules, module, &module->next);
	return module;
}

static const struct record_module *add_loaded_module(const struct link_map *map)
{
	static char path[RECORD_PATH_BYTES];
	module_path(map, path);
	struct stat status;
	const long error = module_file_status(map, path, &status);
	struct record_module draft = {.has_no_file = error == -ENOENT};
	elf_build_id(map, draft.build_id, sizeof draft.build_id);
	if (!*draft.build_id && !error)
		put_file_stamp(&WRITER(draft.build_id), &status);
	return add_to_record(path, &draft);
}

/* Code outside every module is given to the map in which a JIT may describe it. */
static const struct record_module *module_of_generated_code(void)
{
	if (!__atomic_load_n(&generated_code, __ATOMIC_ACQUIRE) && lock_take(&modules_lock)) {
		char path[64];
		struct writer out = WRITER(path);
		put_text(&out, PERF_MAP_PREFIX);
		put_unsigned(&out, identity.pid);
		put_text(&out, PERF_MAP_SUFFIX);
		__atomic_store_n(&generated_code,
		                 add_to_record(writer_string(&out), &(struct record_module){0}),
		                 __ATOMIC_RELEASE);
		lock_release(&modules_lock);
	}
	return generated_code;
}

static struct loaded *slot_of(const struct link_map *map)
{
	for (uint32_t i = 0; i < __atomic_load_n(&loaded_count, __ATOMIC_ACQUIRE); i++)
		if (__atomic_load_n(&loaded[i].map, __ATOMIC_ACQUIRE) == map)
			return &loaded[i];
	return NULL;
}

static struct loaded *slot_for(const struct link_map *map)
{
	struct loaded *slot = slot_of(map);
	if (!slot)
		slot = slot_of(NULL);
	if (!slot && loaded_count < LOADED_LIMIT)
		slot = &loaded[__atomic_fetch_add(&loaded_count, 1, __ATOMIC_RELEASE)];
	return slot;
}

static const struct record_module *module_of(const struct link_map *map)
{
	struct loaded *slot = slot_of(map);
	if (slot && slot->recorded)
		return slot->recorded;
	if (!lock_take(&modules_lock))
		return NULL;
	slot = slot_for(map);
	if (slot) {
		filter_mark(map);
		slot->recorded = add_loaded_module(map);
		__atomic_store_n(&slot->map, map, __ATOMIC_RELEASE);
	} else {
		unloads++; /* Its unloading would go unseen, so it is assumed. */
	}
	lock_release(&modules_lock);
	return slot ? slot->recorded : NULL;
}

/* The addresses of one module. Generated code has no link map, and no size. */
struct module_span {
	uintptr_t start, size;
	const struct link_map *map;
	const struct record_module *module; /* It is null if it could not be recorded. */
	bool is_wallprof;
};

static struct module_span span_at(uintptr_t address)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) != 0)
		return (struct module_span){.module = module_of_generated_code()};
	struct module_span span = {.start = (uintptr_t)found.dlfo_map_start,
	                           .map = found.dlfo_link_map,
	                           .is_wallprof = found.dlfo_link_map->l_ld == _DYNAMIC};
	span.size = (uintptr_t)found.dlfo_map_end - span.start;
	span.module = span.is_wallprof ? NULL : module_of(span.map);
	return span;
}

static bool add_symbol(const struct record_module *module, struct record_symbol draft)
{
	struct record_symbol *symbol = draft.function ? store_take(sizeof *symbol) : NULL;
	if (!symbol)
		return false;
	*symbol = draft;
	store_push(&((struct record_module *)module)->symbols, symbol, &symbol->next);
	return true;
}

uintptr_t modules_named_frame(const char *path, struct record_symbol symbol)
{
	const uintptr_t owner = (uintptr_t)&record->heap.sites, hash = symbol.offset;
	uintptr_t frame = (uintptr_t)hash_get(owner, hash);
	if (frame || !lock_take(&modules_lock))
		return frame;
	const struct record_module *module = add_to_record(path, &(struct record_module){0});
	lock_release(&modules_lock);
	symbol.offset %= UINT64_C(1) << FRAME_OFFSET_BITS;
	if (!module || !add_symbol(module, symbol))
		return 0;
	frame = named_mark | (uint64_t)module->id << FRAME_OFFSET_BITS | symbol.offset;
	hash_put(owner, hash, (void *)frame);
	return frame;
}

/* Nobody can name the frame later, so its exported name is kept now, once for each offset. */
static void keep_exported_name(const struct module_span *span, uint64_t offset)
{
	struct record_module *module = (struct record_module *)span->module;
	if (hash_get((uintptr_t)module, offset) || !hash_put((uintptr_t)module, offset, module))
		return;
	const record_offset function = store_text(elf_function_at(span->map, offset - 1));
	add_symbol(module, (struct record_symbol){.function = function, .offset = offset});
}

static uint64_t frame_at(const struct module_span *span, uintptr_t address)
{
	const uint64_t id = span->module ? span->module->id : 0;
	const uint64_t offset = address - (id && span->map ? span->map->l_addr : 0);
	if (id && span->module->has_no_file)
		keep_exported_name(span, offset);
	return id << FRAME_OFFSET_BITS | offset % (UINT64_C(1) << FRAME_OFFSET_BITS);
}

uint32_t modules_translate(const uintptr_t *addresses, uint32_t count, uint64_t *frames)
{
	/* Consecutive frames are mostly in the same few modules. */
	enum { RECENT = 4 };
	struct module_span recent[RECENT] = {{0}};
	uint32_t depth = 0, misses = 0;
	for (uint32_t i = 0; i < count && depth < STACK_DEPTH_LIMIT; i++) {
		const uintptr_t address = addresses[i];
		if (address & named_mark) {
			frames[depth++] = address & ~named_mark;
			continue;
		}
		/* A return address may lie past the module's end. */
		const uintptr_t call = address - 1;
		struct module_span *span = recent;
		while (span < recent + RECENT && call - span->start >= span->size)
			span++;
		if (span == recent + RECENT) {
			span = &recent[misses++ % RECENT];
			*span = span_at(call);
		}
		if (!span->is_wallprof)
			frames[depth++] = frame_at(span, address);
	}
	return depth;
}

const struct link_map *modules_map_of(const void *address)
{
	struct dl_find_object found;
	if (!address || _dl_find_object((void *)address, &found) != 0)
		return NULL;
	return found.dlfo_link_map;
}

const struct record_module *modules_locate(const void *address, uint64_t *offset)
{
	const struct link_map *map = modules_map_of(address);
	const struct record_module *module = map ? module_of(map) : NULL;
	*offset = (uintptr_t)address - (module ? map->l_addr : 0);
	return module;
}

const char *modules_file_name(const void *address)
{
	const struct link_map *map = modules_map_of(address);
	return map ? base_name(module_given_path(map)) : NULL;
}

bool modules_sees_unloading(const void *address)
{
	const struct link_map *const map = modules_map_of(address);
	return map && !identity.bypassed && (map->l_ld == _DYNAMIC || slot_of(map));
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

void modules_forget(void)
{
	for (uint32_t i = 0; i < loaded_count; i++)
		if (loaded[i].map)
			modules_note_free(loaded[i].map);
}

void modules_after_fork(void)
{
	lock_release(&modules_lock);
	last_id = 0;
	generated_code = NULL;
	for (uint32_t i = 0; i < loaded_count; i++) {
		loaded[i].recorded = NULL;
		filter_mark(loaded[i].map);
	}
}
