#include "base/arena.h"

#include "base/system.h"

#include <string.h>

enum { ALIGNMENT = 16, CHUNK_BYTES = 256 << 10, CHUNK_LIMIT = 2048 };

struct chunk {
	size_t used;
	_Alignas(ALIGNMENT) char bytes[CHUNK_BYTES - ALIGNMENT];
};

static struct chunk first_chunk, *newest_chunk = &first_chunk;
static uint32_t chunk_count;

void *arena_take(size_t size)
{
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	while (size <= sizeof first_chunk.bytes) {
		struct chunk *chunk = __atomic_load_n(&newest_chunk, __ATOMIC_ACQUIRE);
		const size_t start = __atomic_fetch_add(&chunk->used, size, __ATOMIC_RELAXED);
		if (start + size <= sizeof chunk->bytes)
			return chunk->bytes + start;
		struct chunk *fresh = chunk_count < CHUNK_LIMIT ? system_map(sizeof *fresh) : NULL;
		if (!fresh)
			break;
		if (__atomic_compare_exchange_n(&newest_chunk, &chunk, fresh, false,
		                                __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			__atomic_fetch_add(&chunk_count, 1, __ATOMIC_RELAXED);
		else
			sys(munmap, fresh, sizeof *fresh);
	}
	return NULL;
}

char *arena_copy(const char *text, size_t length)
{
	char *copy = arena_take(length + 1);
	return copy ? memcpy(copy, text, length) : NULL;
}
