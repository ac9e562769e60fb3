#include "python/objects.h"

#include "alloc/first_touch.h"
#include "alloc/heap.h"
#include "alloc/site_sampler.h"
#include "base/block_filter.h"
#include "base/config.h"
#include "base/elf_module.h"
#include "mappings/call.h"
#include "memory/regions.h"
#include "python/interpreter.h"
#include "stacks/sites.h"
#include "store/store.h"

#include <stdlib.h>
#include <string.h>

/* The pools pass a larger request on to malloc. Stacks of frames come from the allocator of arenas
 * too, in pieces smaller than any arena. */
enum { LARGEST_OBJECT_BYTES = 512, SMALLEST_ARENA_BYTES = 256 << 10 };
enum domain { DOMAIN_MEMORY = 1, DOMAIN_OBJECTS };

/* These are PyMemAllocatorEx and PyObjectArenaAllocator. The hooks keep the real ones' contexts. */
static struct object_allocator {
	void *context;
	void *(*malloc)(void *context, size_t size);
	void *(*calloc)(void *context, size_t count, size_t size);
	void *(*realloc)(void *context, void *object, size_t size);
	void (*free)(void *context, void *object);
} pools;

static struct arena_allocator {
	void *context;
	void *(*map)(void *context, size_t size);
	void (*unmap)(void *context, void *arena, size_t size);
} arenas;

static __thread __attribute__((tls_model("initial-exec"))) struct countdown countdown;
static bool are_hooks_in_use;
static const char *warning;

/* Subinterpreters race on this, which can only move a charge to another site. */
static struct {
	uintptr_t newest_arena;
	word survivor; /* This is the oldest live sample since the last charge. */
	uint64_t uncharged_bytes;
} growth;

static void warn_once(const char *text)
{
	if (!warning)
		store_warning(PROBLEM_PYTHON, warning = text);
}

/* Returns null unless the address is that of a sampled object. A large one is malloc's. */
static struct record_site *site_of(word address)
{
	const struct block *block;
	while ((block = live_blocks_find(address)) && !block->site && live_blocks_lock())
		live_blocks_unlock();
	struct record_site *const site = block ? block->site : NULL;
	return site && site->kind == SITE_PYTHON ? site : NULL;
}

/* A block that malloc gave stays with malloc, however small realloc makes it. */
NOINLINE static void *sample(void *object, size_t size)
{
	struct call call;
	countdown.left += (int64_t)size;
	if (!begin_call(&call)) {
		countdown = (struct countdown){.left = SMALLEST_ARENA_BYTES};
		return object;
	}
	HOLD_FLOATS;
	struct block block = {.address = (word)object,
	                      .size = size,
	                      .chance = sample_pooled(call.thread, &countdown, size, call.start),
	                      .born = call.start};
	if (block.chance > 0 && regions_owner(block.address) == REGION_POOLS)
		block.site = sites_find(call.thread, self.cell, SITE_PYTHON);
	if (block.site) {
		if (!site_of(growth.survivor))
			growth.survivor = block.address;
		heap_add_block(&block, &(struct record_extent){0}, true);
	}
	end_call(&call, config.stacks != STACKS_ALL && !config.period);
	return object;
}

NOINLINE static void stop_following(void *object)
{
	struct call call;
	if (!begin_call(&call))
		return;
	HOLD_FLOATS;
	if (site_of((word)object))
		heap_remove_block(call.thread, (word)object, call.start, &(struct block){0},
		                  &(struct record_extent){0});
	end_call(&call, config.stacks != STACKS_ALL && !config.period);
}

INLINE bool is_due(size_t size)
{
	return likely(size <= LARGEST_OBJECT_BYTES) &&
	       unlikely((countdown.left -= (int64_t)size) < 0);
}

NOINLINE static void *malloc_slowly(void *context, size_t size)
{
	are_hooks_in_use = true;
	return sample(pools.malloc(context, size), size);
}

static void *hook_malloc(void *context, size_t size)
{
	return is_due(size) ? malloc_slowly(context, size) : pools.malloc(context, size);
}

/* CPython has checked that the product does not overflow. */
static void *hook_calloc(void *context, size_t count, size_t size)
{
	if (!is_due(count * size))
		return pools.calloc(context, count, size);
	are_hooks_in_use = true;
	return sample(pools.calloc(context, count, size), count * size);
}

/* The old object goes first, since malloc in another thread may give its address out at once. */
static void *hook_realloc(void *context, void *object, size_t size)
{
	if (object && filter_stops((word)object) && live_blocks_find((word)object))
		stop_following(object);
	if (!is_due(size))
		return pools.realloc(context, object, size);
	are_hooks_in_use = true;
	return sample(pools.realloc(context, object, size), size);
}

NOINLINE static void free_slowly(void *context, void *object)
{
	if (object && live_blocks_find((word)object))
		stop_following(object);
	pools.free(context, object);
}

static void hook_free(void *context, void *object)
{
	if (unlikely(filter_stops((word)object)))
		return free_slowly(context, object);
	pools.free(context, object);
}

/* An arena is mapped only when all others are full, so the one before it has been touched whole.
 * The line that asks for it is often innocent, since it is the objects that stay that fill pools.
 */
static void charge_full_arena(size_t size)
{
	if (record->touch.is_measured && regions_owner(growth.newest_arena) == REGION_POOLS)
		growth.uncharged_bytes += size;
	struct record_site *const site = site_of(growth.survivor);
	if (!site || !growth.uncharged_bytes)
		return;
	first_touch_charge_pages(site, growth.uncharged_bytes / identity.page_bytes, 1);
	growth.survivor = growth.uncharged_bytes = 0;
}

/* The thread is busy during the real call, so that the mapping gets no site. munmap() ends the
 * region, as it does any other. */
static void *hook_map(void *context, size_t size)
{
	struct call call;
	if (size < SMALLEST_ARENA_BYTES || !begin_call(&call))
		return arenas.map(context, size);
	HOLD_FLOATS;
	if (!are_hooks_in_use) {
		warn_once(
		        "Python's small objects were not measured: PYTHONMALLOC or the development "
		        "mode has replaced wallprof's hooks");
		end_call(&call, false);
		return arenas.map(context, size);
	}
	charge_full_arena(size);
	void *const arena = arenas.map(context, size);
	growth.newest_arena = (uintptr_t)arena;
	if (arena)
		regions_set((uintptr_t)arena, (uintptr_t)arena + size, REGION_POOLS);
	end_call(&call, false);
	return arena;
}

/* Other threads read the hooks without a lock, and tracemalloc keeps a copy of them. So in a
 * running interpreter they can be neither set nor taken out safely. */
void objects_follow(const struct link_map *map)
{
	void (*const get)(enum domain, struct object_allocator *) =
	        elf_find(map, "PyMem_GetAllocator");
	void (*const set)(enum domain, struct object_allocator *) =
	        elf_find(map, "PyMem_SetAllocator");
	void (*const get_arenas)(struct arena_allocator *) =
	        elf_find(map, "PyObject_GetArenaAllocator");
	void (*const set_arenas)(struct arena_allocator *) =
	        elf_find(map, "PyObject_SetArenaAllocator");
	if (config.is_injected || interpreter.is_initialized() || !get || !set || !get_arenas ||
	    !set_arenas)
		return warn_once(
		        "Python's small objects were not measured: that needs wallprof in the "
		        "process from its start");
	struct object_allocator of_memory, of_objects;
	get(DOMAIN_MEMORY, &of_memory);
	get(DOMAIN_OBJECTS, &of_objects);
	if (of_objects.malloc == hook_malloc)
		return;
	if (memcmp(&of_memory, &of_objects, sizeof of_objects) != 0)
		return warn_once(
		        "Python's small objects were not measured: it has another allocator");
	/* The interpreter would replace the hooks, and map no arena by which to notice that. */
	const char *const chosen = getenv("PYTHONMALLOC");
	if (chosen && strstr(chosen, "mimalloc"))
		return warn_once("Python's small objects were not measured: PYTHONMALLOC has "
		                 "chosen mimalloc");
	pools = of_objects;
	get_arenas(&arenas);
	struct object_allocator hooks = {pools.context, hook_malloc, hook_calloc, hook_realloc,
	                                 hook_free};
	set(DOMAIN_MEMORY, &hooks);
	set(DOMAIN_OBJECTS, &hooks);
	set_arenas(&(struct arena_allocator){arenas.context, hook_map, arenas.unmap});
}

void objects_after_fork(void)
{
	growth = (__typeof__(growth)){0};
	if (warning)
		store_warning(PROBLEM_PYTHON, warning);
}
