#include "stacks/sites.h"

#include "base/hash_table.h"
#include "base/side_stack.h"
#include "stacks/stack_cache.h"
#include "stacks/walker.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

/* Caching a stack costs more than walking it. One walk in so many soon covers the common ones. */
enum { SITE_LIMIT = 1 << 16, CACHE_EVERY = 16 };

static uint32_t site_count;

struct lookup {
	struct thread *thread;
	const struct cell *cell;
	uintptr_t stack;
	struct record_site *site;
};

static struct record_site *site_at(const struct cell *cell, const uint64_t *frames, uint32_t depth,
                                   bool overflow)
{
	uint64_t hash = hash_word((uintptr_t)record, overflow);
	for (uint32_t i = 0; i < depth; i++)
		hash = hash_word(hash, frames[i]);
	struct record_site *site = hash_get((uintptr_t)cell->path, hash);
	if (site || (depth && site_count >= SITE_LIMIT))
		return site;
	site = store_take(sizeof *site + depth * sizeof *frames);
	if (!site)
		return NULL;
	site->cell = offset_of(cell);
	site->depth = depth;
	site->overflow = overflow;
	memcpy(site->frames, frames, depth * sizeof *frames);
	hash_put((uintptr_t)cell->path, hash, site);
	store_push(&record->heap.sites, site, &site->next);
	__atomic_fetch_add(&site_count, 1, __ATOMIC_RELAXED);
	return site;
}

static void find_by_walking(void *argument)
{
	struct lookup *const lookup = argument;
	void *addresses[WALK_DEPTH];
	uint64_t frames[STACK_DEPTH_LIMIT];
	const uint32_t depth = modules_translate(addresses, walk_stack(addresses), frames);
	lookup->site = site_at(lookup->cell, frames, depth, false);
	if (!lookup->site) {
		store_problem(PROBLEM_SITES);
		lookup->site = site_at(lookup->cell, frames, 0, true);
	} else if (++lookup->thread->walks % CACHE_EVERY == 0) {
		stack_cache_add(lookup->cell, lookup->stack, lookup->site);
	}
}

struct record_site *sites_find(struct thread *thread, const struct cell *cell, uintptr_t stack)
{
	struct lookup lookup = {.thread = thread,
	                        .cell = cell,
	                        .stack = stack,
	                        .site = stack_cache_find(cell, stack)};
	if (lookup.site || side_stack_run(find_by_walking, &lookup, JOB_BRIEF))
		return lookup.site;
	return site_at(cell, &(uint64_t){0}, 0, false);
}

void sites_after_fork(void)
{
	site_count = 0;
}
