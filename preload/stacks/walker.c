#include "stacks/walker.h"

#include "base/hash_table.h"
#include "stacks/eh_frame.h"
#include "store/modules.h"

enum { CACHE_BITS = 11 };

union packed_rule {
	struct frame_rule rule;
	uint64_t words[2];
};

/* Reading a rule from the tables takes fifty times as long as following it. Threads share this
 * cache without a lock: `check` is the key XORed with both words, so a torn entry matches none. */
static struct cached_rule {
	uint64_t check, words[2];
} cache[1 << CACHE_BITS];

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)

/* `epoch` changes when a module is unloaded, since another may take its addresses. */
INLINE bool find_rule(uintptr_t instruction, uint64_t epoch, union packed_rule *found)
{
	const uint64_t key = instruction ^ epoch;
	struct cached_rule *const entry = &cache[hash_word(0, instruction) >> (64 - CACHE_BITS)];
	found->words[0] = LOAD(entry->words[0]);
	found->words[1] = LOAD(entry->words[1]);
	if (likely((LOAD(entry->check) ^ found->words[0] ^ found->words[1]) == key))
		return true;
	union packed_rule read = {.words = {0}};
	if (!eh_frame_rule(instruction, &read.rule))
		return false;
	*found = read;
	if (modules_sees_unloading((const void *)instruction)) {
		STORE(entry->words[0], read.words[0]);
		STORE(entry->words[1], read.words[1]);
		STORE(entry->check, key ^ read.words[0] ^ read.words[1]);
	}
	return true;
}

/* Returns 0 where the base register's value is not known. */
INLINE uintptr_t address_from(const struct cursor *cursor, uintptr_t cfa, enum frame_base base,
                              int32_t offset)
{
	uintptr_t start = base == BASE_CFA ? cfa : 0;
	if (base == BASE_STACK_POINTER)
		start = cursor->stack_pointer;
	else if (base == BASE_FRAME_POINTER)
		start = cursor->frame_pointer;
	return start ? start + (uintptr_t)(intptr_t)offset : 0;
}

INLINE uintptr_t word_at(uintptr_t address)
{
	return address ? *(const uintptr_t *)address : 0;
}

INLINE enum step step(struct cursor *cursor, uint64_t epoch)
{
	union packed_rule found;
	if (unlikely(!find_rule(cursor->address - 1, epoch, &found)))
		return arch_leave_stub(&cursor->address, &cursor->stack_pointer) ? STEP_TAKEN
		                                                                 : STEP_UNKNOWN;
	const struct frame_rule rule = found.rule;
	if (rule.return_base == BASE_UNDEFINED)
		return STEP_AT_OUTERMOST;
	uintptr_t cfa = address_from(cursor, 0, rule.cfa_base, rule.cfa_offset);
	if (unlikely(rule.cfa_is_saved))
		cfa = word_at(cfa);
	if (unlikely(!cfa))
		return STEP_UNKNOWN;
	const uintptr_t address =
	        word_at(address_from(cursor, cfa, rule.return_base, rule.return_offset));
	if (rule.frame_base != BASE_UNCHANGED)
		cursor->frame_pointer =
		        word_at(address_from(cursor, cfa, rule.frame_base, rule.frame_offset));
	cursor->stack_pointer = cfa;
	cursor->address = arch_strip_signature(address) + rule.is_signal;
	return address ? STEP_TAKEN : STEP_AT_OUTERMOST;
}

static uint64_t present_epoch(void)
{
	return hash_word(1, modules_unloads() + 2);
}

NOINLINE struct cursor walk_begin(void)
{
	return (struct cursor){.address =
	                               arch_strip_signature((uintptr_t)__builtin_return_address(0)),
	                       .stack_pointer = (uintptr_t)__builtin_dwarf_cfa(),
	                       .frame_pointer = *(const uintptr_t *)__builtin_frame_address(0)};
}

enum step walk_step(struct cursor *cursor)
{
	return step(cursor, present_epoch());
}

uint32_t walk_stack(uintptr_t *addresses)
{
	const uint64_t epoch = present_epoch();
	struct cursor cursor = walk_begin();
	uint32_t count = 0;
	while (count < WALK_DEPTH && step(&cursor, epoch) == STEP_TAKEN)
		addresses[count++] = cursor.address;
	return count;
}
