#include "base/hash_table.h"

#include "base/system.h"

#include <string.h>

struct map_entry *map_buckets[1 << MAP_BITS];

enum { CHUNK_BYTES = 256 << 10, CHUNK_LIMIT = 2048 };

struct chunk {
	size_t used;
	_Alignas(16) char bytes[CHUNK_BYTES - 16];
};

static struct chunk first_chunk, *chunk = &first_chunk;
static uint32_t chunks;

void *arena_take(size_t size)
{
	size = (size + 15) & ~(size_t)15;
	while (size <= sizeof chunk->bytes) {
		struct chunk *current = __atomic_load_n(&chunk, __ATOMIC_ACQUIRE);
		const size_t at = __atomic_fetch_add(&current->used, size, __ATOMIC_RELAXED);
		if (at + size <= sizeof current->bytes)
			return current->bytes + at;
		struct chunk *fresh = chunks < CHUNK_LIMIT ? system_map(sizeof *fresh) : NULL;
		if (!fresh)
			break;
		if (__atomic_compare_exchange_n(&chunk, &current, fresh, false, __ATOMIC_RELEASE,
		                                __ATOMIC_RELAXED))
			__atomic_fetch_add(&chunks, 1, __ATOMIC_RELAXED);
		else
			sys(munmap, fresh, sizeof *fresh);
	}
	return NULL;
}

const char *arena_copy(const char *text, size_t length)
{
	char *copy = arena_take(length + 1);
	return copy ? memcpy(copy, text, length) : NULL;
}

void *map_add(uintptr_t a, uintptr_t b, struct map_entry *entry)
{
	struct map_entry **bucket = map_bucket(a, b);
	entry->a = a;
	entry->b = b;
	entry->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	do {
		struct map_entry *first = map_find(a, b);
		if (first)
			return first;
	} while (!__atomic_compare_exchange_n(bucket, &entry->next, entry, false, __ATOMIC_ACQ_REL,
	                                      __ATOMIC_ACQUIRE));
	return entry;
}

void *map_get(uintptr_t a, uintptr_t b)
{
	const struct map_entry *entry = map_find(a, b);
	return entry ? entry->value : NULL;
}

bool map_put(uintptr_t a, uintptr_t b, void *value)
{
	struct map_entry *entry = arena_take(sizeof *entry);
	if (!entry)
		return false;
	entry->value = value;
	map_add(a, b, entry);
	return true;
}
