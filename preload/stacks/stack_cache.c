#include "stacks/stack_cache.h"

#include "base/arena.h"
#include "base/hash_table.h"
#include "stacks/unwinders.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

enum { STACK_LIMIT = 8192, STACKS_PER_KEY = 16 };

struct stack_word {
	const uintptr_t *place;
	uintptr_t value;
};

/* The stacks that share a key are a list, with the one that was found last in front. The key holds
 * the stack pointer, so only one thread at a time uses the list. */
struct cached_stack {
	struct cached_stack *next;
	struct record_site *site;
	uint32_t count;
	struct stack_word words[];
};

static uint32_t stack_count;

/* Besides the stack, a site depends on the record, the node and the modules that are loaded. */
static uintptr_t key_of(const struct cell *cell)
{
	return hash_word(hash_word(hash_word(0, (uintptr_t)record), (uintptr_t)cell->path),
	                 modules_unloads());
}

static bool is_current(const struct cached_stack *cached)
{
	for (uint32_t i = 0; i < cached->count; i++)
		if (*cached->words[i].place != cached->words[i].value)
			return false;
	return true;
}

struct record_site *stack_cache_find(const struct cell *cell, uintptr_t stack)
{
	struct hash_entry *const list = hash_find(stack, key_of(cell));
	struct cached_stack *before = NULL, *cached = list ? list->value : NULL;
	for (; cached && !is_current(cached); cached = cached->next)
		before = cached;
	if (cached && before) {
		before->next = cached->next;
		cached->next = list->value;
		list->value = cached;
	}
	return cached ? cached->site : NULL;
}

/* This is a frame's unwind rule, in the layout that libgcc has kept since gcc 2. */
struct frame_rule {
	void *unused[2];
	long cfa_offset, argument_bytes, offsets[DWARF_COLUMNS];
	uint16_t cfa_register, return_column;
	char saved[DWARF_COLUMNS];
};

enum { NOT_SAVED, SAVED_AT_OFFSET };

struct frame_rule *__frame_state_for(void *instruction, struct frame_rule *rule);

/* A signal's frame is not plain, nor is one that realigns the stack. */
static bool is_plain_frame(void *instruction, struct frame_rule *rule)
{
	return ARCH_X86 && libgcc_has_table(instruction) && __frame_state_for(instruction, rule) &&
	       rule->saved[DWARF_RETURN_ADDRESS] == SAVED_AT_OFFSET &&
	       rule->saved[DWARF_STACK_POINTER] == NOT_SAVED &&
	       rule->saved[DWARF_FRAME_POINTER] <= SAVED_AT_OFFSET &&
	       (rule->cfa_register == DWARF_STACK_POINTER ||
	        rule->cfa_register == DWARF_FRAME_POINTER);
}

struct walk {
	uint32_t count, depth;
	struct stack_word words[2 * WALK_DEPTH];
	void *addresses[WALK_DEPTH];
};

static uintptr_t read_word(struct walk *walk, uintptr_t address)
{
	const uintptr_t *place = (const uintptr_t *)address;
	walk->words[walk->count++] = (struct stack_word){.place = place, .value = *place};
	return *place;
}

static void walk_plain_frames(struct walk *walk, uintptr_t stack)
{
	uintptr_t return_place = stack - sizeof stack;
	uintptr_t frame_place = return_place - sizeof stack;
	for (struct frame_rule rule;;) {
		char *const address = (char *)read_word(walk, return_place);
		walk->addresses[walk->depth++] = address;
		if (!address || walk->depth == WALK_DEPTH || !is_plain_frame(address - 1, &rule))
			return;
		if (rule.cfa_register == DWARF_FRAME_POINTER)
			stack = read_word(walk, frame_place);
		stack += (uintptr_t)rule.cfa_offset;
		return_place = stack + (uintptr_t)rule.offsets[DWARF_RETURN_ADDRESS];
		if (rule.saved[DWARF_FRAME_POINTER] == SAVED_AT_OFFSET)
			frame_place = stack + (uintptr_t)rule.offsets[DWARF_FRAME_POINTER];
	}
}

static bool agrees_with(const struct walk *walk, const struct record_site *site)
{
	uint64_t frames[STACK_DEPTH_LIMIT];
	return modules_translate(walk->addresses, walk->depth, frames) == site->depth &&
	       memcmp(frames, site->frames, site->depth * sizeof *frames) == 0;
}

void stack_cache_add(const struct cell *cell, uintptr_t stack, struct record_site *site)
{
	struct hash_entry *const list = hash_find(stack, key_of(cell));
	struct cached_stack *const first = list ? list->value : NULL;
	uint32_t length = 0;
	for (const struct cached_stack *other = first; other; other = other->next)
		length++;
	if (!ARCH_X86 || stack_count >= STACK_LIMIT || length >= STACKS_PER_KEY)
		return;
	struct walk walk = {0};
	walk_plain_frames(&walk, stack);
	const size_t size = walk.count * sizeof *walk.words;
	struct cached_stack *const cached =
	        agrees_with(&walk, site) ? arena_take(sizeof *cached + size) : NULL;
	if (!cached)
		return;
	__atomic_fetch_add(&stack_count, 1, __ATOMIC_RELAXED);
	*cached = (struct cached_stack){.next = first, .site = site, .count = walk.count};
	memcpy(cached->words, walk.words, size);
	if (list)
		list->value = cached;
	else
		hash_put(stack, key_of(cell), cached);
}
