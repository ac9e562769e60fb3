#include "stacks/sites.h"

#include "base/hash_table.h"
#include "base/side_stack.h"
#include "log/text.h"
#include "stacks/walker.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

enum { SITE_LIMIT = 1 << 16, KNOWN_WALK_LIMIT = 2 * SITE_LIMIT, SHORT_STACK_DEPTH = 8 };

static uint32_t site_count, known_walks;
static stack_walker *other_walker;

struct lookup {
	const struct cell *cell;
	enum site_kind kind;
	const uintptr_t *addresses;
	uint32_t count;
	struct record_site *site;
};

struct site_key {
	enum site_kind kind;
	uint32_t depth;
	bool overflow, inherited;
};

static struct record_site *site_at(const struct cell *cell, struct site_key like,
                                   const uint64_t *frames)
{
	const uint32_t depth = like.depth;
	uint64_t hash =
	        hash_word((uintptr_t)record + like.kind, like.overflow + 2U * like.inherited);
	for (uint32_t i = 0; i < depth; i++)
		hash = hash_word(hash, frames[i]);
	struct record_site *site = hash_get((uintptr_t)cell->path, hash);
	if (site || (depth && site_count >= SITE_LIMIT))
		return site;
	site = store_take(sizeof *site + depth * sizeof *frames);
	if (!site)
		return NULL;
	site->kind = (uint8_t)like.kind;
	site->depth = depth;
	site->overflow = like.overflow;
	site->inherited = like.inherited;
	site->cell = cell->offset;
	memcpy(site->frames, frames, depth * sizeof *frames);
	hash_put((uintptr_t)cell->path, hash, site);
	store_push(&record->heap.sites, site, &site->next);
	__atomic_fetch_add(&site_count, 1, __ATOMIC_RELAXED);
	return site;
}

static void find_by_frames(void *argument)
{
	struct lookup *const lookup = argument;
	uint64_t frames[STACK_DEPTH_LIMIT];
	const uint32_t depth = modules_translate(lookup->addresses, lookup->count, frames);
	lookup->site = site_at(lookup->cell,
	                       (struct site_key){.kind = lookup->kind, .depth = depth}, frames);
	if (!lookup->site) {
		store_problem(PROBLEM_SITES);
		lookup->site =
		        site_at(lookup->cell,
		                (struct site_key){.kind = lookup->kind, .overflow = true}, frames);
	}
}

/* Besides the addresses, a site depends on the record and on the modules that are loaded. */
static uint64_t hash_of_walk(const struct lookup *lookup)
{
	uint64_t hash = hash_word(hash_word(HASH_SEED + lookup->kind, (uintptr_t)record),
	                          modules_unloads());
	for (uint32_t i = 0; i < lookup->count; i++)
		hash = hash_word(hash, lookup->addresses[i]);
	return hash;
}

void sites_walk_with(stack_walker *walker)
{
	__atomic_store_n(&other_walker, walker, __ATOMIC_RELEASE);
}

INLINE uint32_t walk(uintptr_t *addresses)
{
	stack_walker *const walker = __atomic_load_n(&other_walker, __ATOMIC_ACQUIRE);
	const uint32_t room = site_count < SITE_LIMIT / 2 ? STACK_DEPTH_LIMIT : SHORT_STACK_DEPTH;
	return walker ? walker(addresses, room) : walk_stack(addresses);
}

struct record_site *sites_find(struct thread *thread, const struct cell *cell, enum site_kind kind)
{
	struct lookup lookup = {cell, kind, thread->walk, walk(thread->walk), NULL};
	const uint64_t hash = hash_of_walk(&lookup);
	struct record_site *const known = hash_get((uintptr_t)cell->path, hash);
	if (known)
		return known;
	if (!side_stack_run(find_by_frames, &lookup, JOB_BRIEF))
		return site_at(cell, (struct site_key){.kind = kind}, &(uint64_t){0});
	if (lookup.site && known_walks < KNOWN_WALK_LIMIT &&
	    hash_put((uintptr_t)cell->path, hash, lookup.site))
		__atomic_fetch_add(&known_walks, 1, __ATOMIC_RELAXED);
	return lookup.site;
}

struct record_site *sites_of_parent(const struct thread *thread, enum site_kind kind)
{
	return site_at(thread->root, (struct site_key){.kind = kind, .inherited = true},
	               &(uint64_t){0});
}

void sites_after_fork(void)
{
	site_count = known_walks = 0;
}
