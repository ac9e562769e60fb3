#include "stacks/stack_cache.h"

#include "base/hash_table.h"
#include "stacks/walker.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

enum { LEARN_EVERY = 16, TRAIL_LIMIT = 8192, TRAILS_PER_KEY = 16 };

struct mark {
	const uintptr_t *place;
	uintptr_t value;
};

/* The trails that share a key are a list, with the latest found first. The key holds the stack
 * pointer, so only one thread at a time uses the list. */
struct trail {
	struct trail *next;
	struct record_site *site;
	uint32_t count;
	struct mark marks[];
};

static uint32_t trail_count;

/* What a site depends on besides the stack. */
static uintptr_t key_of(const struct site_sample *sample)
{
	const uint64_t node =
	        hash_word(hash_word(HASH_SEED, (uintptr_t)record), (uintptr_t)sample->cell->path);
	return hash_word(node, modules_unloads());
}

static bool is_current(const struct trail *trail)
{
	for (uint32_t i = 0; i < trail->count; i++)
		if (*trail->marks[i].place != trail->marks[i].value)
			return false;
	return true;
}

struct record_site *trail_find(const struct site_sample *sample)
{
	struct map_entry *const list = map_find(sample->stack, key_of(sample));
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

/* x86-64's DWARF registers. */
enum { FRAME_POINTER = 6, STACK_POINTER = 7, RETURN_ADDRESS = 16, COLUMNS = 18 };
enum { RULE_KEPT, RULE_AT_OFFSET };

/* A frame's unwind rule, in the layout that libgcc has kept since gcc 2. */
struct frame_rule {
	void *unused[2];
	long cfa_offset, argument_bytes, offsets[COLUMNS];
	uint16_t cfa_register, return_column;
	char rules[COLUMNS];
};

struct frame_rule *__frame_state_for(void *instruction, struct frame_rule *rule);

struct marking {
	uint32_t count, depth;
	struct mark marks[2 * WALK_DEPTH];
	void *addresses[WALK_DEPTH];
};

static bool is_plain_frame(void *instruction, struct frame_rule *rule)
{
	return ARCH_X86 && walk_has_table(instruction) && __frame_state_for(instruction, rule) &&
	       rule->rules[RETURN_ADDRESS] == RULE_AT_OFFSET &&
	       rule->rules[STACK_POINTER] == RULE_KEPT &&
	       rule->rules[FRAME_POINTER] <= RULE_AT_OFFSET &&
	       (rule->cfa_register == STACK_POINTER || rule->cfa_register == FRAME_POINTER);
}

static uintptr_t mark(struct marking *walk, uintptr_t place)
{
	walk->marks[walk->count] =
	        (struct mark){(const uintptr_t *)place, *(const uintptr_t *)place};
	return walk->marks[walk->count++].value;
}

/* Stops at a frame that is realigned, a signal's, or in any other way not plain. */
static void mark_frames(struct marking *walk, uintptr_t stack)
{
	uintptr_t return_place = stack - sizeof stack, frame_place = return_place - sizeof stack;
	for (struct frame_rule rule;;) {
		char *const address = walk->addresses[walk->depth++] =
		        (void *)mark(walk, return_place);
		if (!address || walk->depth == WALK_DEPTH || !is_plain_frame(address - 1, &rule))
			return;
		stack = (rule.cfa_register == STACK_POINTER ? stack : mark(walk, frame_place)) +
		        (uintptr_t)rule.cfa_offset;
		return_place = stack + (uintptr_t)rule.offsets[RETURN_ADDRESS];
		if (rule.rules[FRAME_POINTER] == RULE_AT_OFFSET)
			frame_place = stack + (uintptr_t)rule.offsets[FRAME_POINTER];
	}
}

static bool explains(const struct marking *walk, const struct record_site *site)
{
	uint64_t frames[STACK_DEPTH_LIMIT];
	return modules_translate(walk->addresses, walk->depth, frames) == site->depth &&
	       memcmp(frames, site->frames, site->depth * sizeof *frames) == 0;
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
	if (!ARCH_X86 || ++thread->walks % LEARN_EVERY || trail_count >= TRAIL_LIMIT)
		return;
	const uintptr_t key = key_of(sample);
	struct map_entry *const list = map_find(sample->stack, key);
	if (list && length_of(list->value) >= TRAILS_PER_KEY)
		return;
	struct marking walk = {0};
	mark_frames(&walk, sample->stack);
	struct trail *const trail =
	        explains(&walk, site) ? arena_take(sizeof *trail + walk.count * sizeof *walk.marks)
	                              : NULL;
	if (!trail)
		return;
	__atomic_fetch_add(&trail_count, 1, __ATOMIC_RELAXED);
	*trail = (struct trail){list ? list->value : NULL, site, walk.count};
	memcpy(trail->marks, walk.marks, walk.count * sizeof *walk.marks);
	if (list)
		list->value = trail;
	else
		map_put(sample->stack, key, trail);
}
