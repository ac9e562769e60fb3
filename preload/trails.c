#include "trails.h"

#include "map.h"
#include "modules.h"
#include "store.h"
#include "walker.h"

#include <string.h>

enum { LEARN_EVERY = 16, TRAIL_LIMIT = 8192, TRAILS_PER_KEY = 16, NEAR_ROOT_BYTES = 1024 };

/* The trails that share a key are a list, with the latest found first. The key holds the stack's
 * root, so only the thread that runs on that stack uses the list. */
struct trail {
	struct trail *next;
	struct record_site *site;
	uint32_t depth;
	struct return_slot slots[];
};

static uint32_t trail_count;

/* All but the stack pointer that a site depends on. */
static uintptr_t key_of(const struct thread *thread, const struct site_sample *sample)
{
	const uint64_t stack =
	        hash_word(hash_word(HASH_SEED, thread->stack_root), (uintptr_t)record);
	return hash_word(hash_word(stack, (uintptr_t)sample->cell->path), modules_unloads());
}

static bool is_current(const struct trail *trail)
{
	for (uint32_t i = 0; i < trail->depth; i++)
		if (*trail->slots[i].place != trail->slots[i].address)
			return false;
	return true;
}

struct record_site *trail_find(const struct thread *thread, const struct site_sample *sample)
{
	struct map_entry *const list = map_find(sample->stack, key_of(thread, sample));
	struct trail *before = NULL, *trail = list ? list->value : NULL;
	for (; trail && !is_current(trail); trail = trail->next)
		before = trail;
	if (trail && before) {
		before->next = trail->next;
		trail->next = list->value;
		list->value = trail;
	}
	return trail ? trail->site : NULL;
}

/* Only the thread's own stack is sure to be there later: a fiber's may be unmapped or shrink. */
static bool ends_at_root(const struct thread *thread, const struct return_slot *outermost)
{
	return (uintptr_t)outermost->place - thread->stack_root + NEAR_ROOT_BYTES <
	       2 * (uintptr_t)NEAR_ROOT_BYTES;
}

static uint32_t length_of(const struct trail *trail)
{
	uint32_t length = 0;
	for (; trail; trail = trail->next)
		length++;
	return length;
}

void trail_offer(struct thread *thread, const struct site_sample *sample, struct record_site *site)
{
	if (++thread->walks % LEARN_EVERY || trail_count >= TRAIL_LIMIT)
		return;
	const uintptr_t key = key_of(thread, sample);
	struct map_entry *const list = map_find(sample->stack, key);
	if (list && length_of(list->value) >= TRAILS_PER_KEY)
		return;
	struct return_slot slots[WALK_DEPTH];
	const uint32_t depth = walk_slots(sample->stack, slots);
	if (!depth || !ends_at_root(thread, &slots[depth - 1]))
		return;
	struct trail *const trail = arena_take(sizeof *trail + depth * sizeof *slots);
	if (!trail)
		return;
	__atomic_fetch_add(&trail_count, 1, __ATOMIC_RELAXED);
	*trail = (struct trail){list ? list->value : NULL, site, depth};
	memcpy(trail->slots, slots, depth * sizeof *slots);
	if (list)
		list->value = trail;
	else
		map_put(sample->stack, key, trail);
}
