#include "base/hash_table.h"

#include "base/arena.h"

struct hash_entry *hash_buckets[1 << BUCKET_BITS];

void *hash_add(uintptr_t a, uintptr_t b, struct hash_entry *entry)
{
	entry->a = a;
	entry->b = b;
	for (;;) {
		struct hash_entry **link;
		struct hash_entry *found = hash_search(a, b, &link);
		if (found)
			return found;
		if (__atomic_compare_exchange_n(link, &found, entry, false, __ATOMIC_RELEASE,
		                                __ATOMIC_RELAXED))
			return entry;
	}
}

void *hash_get(uintptr_t a, uintptr_t b)
{
	const struct hash_entry *entry = hash_find(a, b);
	return entry ? entry->value : NULL;
}

bool hash_put(uintptr_t a, uintptr_t b, void *value)
{
	struct hash_entry *entry = arena_take(sizeof *entry);
	if (!entry)
		return false;
	entry->value = value;
	hash_add(a, b, entry);
	return true;
}
