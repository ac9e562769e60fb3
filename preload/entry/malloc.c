/* The C allocator's entry points. Each takes four words, whatever its real parameters, so that
 * passing them all on costs no instruction. */
#include "entry/fast_path.h"

#define INTERPOSE(symbol)                                                                          \
	EXPORT word interposed_##symbol(word a, word b, word c, word d) __asm__(#symbol);          \
	word interposed_##symbol(word a, word b, word c, word d)

INTERPOSE(malloc)
{
	return count_request(ENTRY_MALLOC, OP_MALLOC, a, a, b, c, d);
}

INTERPOSE(free)
{
	return count_free(ENTRY_FREE, a, b, c, d);
}

INTERPOSE(calloc)
{
	return count_request(ENTRY_CALLOC, OP_CALLOC, product(a, b), a, b, c, d);
}

INTERPOSE(realloc)
{
	return count_request(ENTRY_REALLOC, OP_REALLOC, b, a, b, c, d);
}

/* As in glibc, this goes through realloc. A size that overflows fails there. */
INTERPOSE(reallocarray)
{
	return interposed_realloc(a, product(b, c), c, d);
}

INTERPOSE(posix_memalign)
{
	return count_request(ENTRY_POSIX_MEMALIGN, OP_ALIGNED, c, a, b, c, d);
}

/* libstdc++ rounds the size of an aligned new up, and the size that was asked for is counted. */
INLINE size_t size_asked_for(size_t size, size_t alignment)
{
	const size_t asked = self.aligned_new_size;
	self.aligned_new_size = 0;
	return asked && size - asked < alignment ? asked : size;
}

INTERPOSE(aligned_alloc)
{
	return count_request(ENTRY_ALIGNED_ALLOC, OP_ALIGNED, size_asked_for(b, a), a, b, c, d);
}

INTERPOSE(memalign)
{
	return count_request(ENTRY_MEMALIGN, OP_ALIGNED, b, a, b, c, d);
}

INTERPOSE(valloc)
{
	return count_request(ENTRY_VALLOC, OP_ALIGNED, a, a, b, c, d);
}

INTERPOSE(pvalloc)
{
	return count_request(ENTRY_PVALLOC, OP_ALIGNED, a, a, b, c, d);
}

INTERPOSE(malloc_trim)
{
	return dispatch_trim(a, b, c, d, ENTRY_MALLOC_TRIM);
}
