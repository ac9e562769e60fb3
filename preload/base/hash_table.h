/* The one hash table that indexes all of wallprof's private objects.
 *
 * A key is two words. Most keys include the address of an owner, so different uses cannot collide.
 * Each bucket is a trie: an entry that is not the one wanted leads on to one of four children, by
 * the next two bits of the hash. So the table grows without moving anything or taking a lock, and
 * a search takes logarithmic time. Entries are never removed. */
#pragma once

#include "base/arch.h"

enum { BUCKET_BITS = 12, CHILD_BITS = 2 };

struct hash_entry {
	uintptr_t a, b;
	void *value;
	struct hash_entry *children[1 << CHILD_BITS];
};

extern HIDDEN struct hash_entry *hash_buckets[1 << BUCKET_BITS];

INLINE uint64_t hash_word(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* Returns the key's entry. Where that is null, `*link` is the place for it. */
INLINE struct hash_entry *hash_search(uintptr_t a, uintptr_t b, struct hash_entry ***link)
{
	uint64_t bits = (a + b * UINT64_C(0x2545f491)) * UINT64_C(0x9e3779b97f4a7c15);
	*link = &hash_buckets[bits >> (64 - BUCKET_BITS)];
	for (bits <<= BUCKET_BITS;; bits <<= CHILD_BITS) {
		struct hash_entry *entry = __atomic_load_n(*link, __ATOMIC_CONSUME);
		if (unlikely(!entry) || likely(entry->a == a && entry->b == b))
			return entry;
		*link = &entry->children[bits >> (64 - CHILD_BITS)];
	}
}

/* Returns the object that starts with the key's entry, or null. */
INLINE void *hash_find(uintptr_t a, uintptr_t b)
{
	return hash_search(a, b, &(struct hash_entry **){NULL});
}

/* Publishes an object that starts with an entry. Returns it, or the one that got there first. */
void *hash_add(uintptr_t a, uintptr_t b, struct hash_entry *entry);
/* These keep a plain value under a key. hash_put() returns false if memory has run out. */
void *hash_get(uintptr_t a, uintptr_t b);
bool hash_put(uintptr_t a, uintptr_t b, void *value);
