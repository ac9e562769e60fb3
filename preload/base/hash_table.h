/* The host's private memory, and the one hash table that indexes everything in it.
 *
 * Both are lock-free and only grow, and a child of fork inherits them. Most keys are pairs of
 * addresses, so that different uses of the table cannot collide. */
#pragma once

#include "base/arch.h"

#include <stddef.h>

struct map_entry {
	uintptr_t a, b;
	struct map_entry *next;
	void *value;
};

enum { MAP_BITS = 13 };
extern HIDDEN struct map_entry *map_buckets[1 << MAP_BITS];

INLINE uint64_t hash_word(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

INLINE struct map_entry **map_bucket(uintptr_t a, uintptr_t b)
{
	return &map_buckets[(uint32_t)(a + 2 * b) * UINT32_C(0x9e3779b1) >> (32 - MAP_BITS)];
}

INLINE struct map_entry *map_find(uintptr_t a, uintptr_t b)
{
	struct map_entry *entry = __atomic_load_n(map_bucket(a, b), __ATOMIC_CONSUME);
	while (likely(entry) && (unlikely(entry->a != a) || unlikely(entry->b != b)))
		entry = entry->next;
	return entry;
}

/* Publishes an object that starts with a map_entry. Returns it, or the one that got there first. */
void *map_add(uintptr_t a, uintptr_t b, struct map_entry *entry);
/* Null if absent. */
void *map_get(uintptr_t a, uintptr_t b);
/* Returns false if memory has run out. */
bool map_put(uintptr_t a, uintptr_t b, void *value);

/* Zeroed, 16-byte aligned and never freed. Null past the limit. */
void *arena_take(size_t size);
const char *arena_copy(const char *text, size_t length);
