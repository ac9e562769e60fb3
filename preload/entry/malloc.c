/* The C allocator's entry points. Each is defined with four words under its symbol's name, so that
 * the arguments that it does not have cost no instruction to pass on. */
#include "entry/fast_path.h"

#include <string.h>

uint8_t block_filter[1 << FILTER_BITS];

#define INTERPOSE(symbol)                                                                          \
	EXPORT word interposed_##symbol(word a, word b, word c, word d) __asm__(#symbol);          \
	word interposed_##symbol(word a, word b, word c, word d)

INLINE size_t product(size_t count, size_t size)
{
	size_t bytes;
	return unlikely(__builtin_mul_overflow(count, size, &bytes)) ? SIZE_MAX : bytes;
}

INTERPOSE(malloc)
{
	return request(ENTRY_MALLOC, OP_MALLOC, a, a, b, c, d);
}

INTERPOSE(free)
{
	return release(ENTRY_FREE, a, b, c, d);
}

INTERPOSE(calloc)
{
	return request(ENTRY_CALLOC, OP_CALLOC, product(a, b), a, b, c, d);
}

INTERPOSE(realloc)
{
	return request(ENTRY_REALLOC, OP_REALLOC, b, a, b, c, d);
}

/* Through the realloc that the program sees, as glibc's does. An overflow fails there. */
INTERPOSE(reallocarray)
{
	return interposed_realloc(a, product(b, c), c, d);
}

INTERPOSE(posix_memalign)
{
	return request(ENTRY_POSIX_MEMALIGN, OP_ALIGNED, c, a, b, c, d);
}

/* libstdc++ rounds an aligned new up before it comes here. */
INLINE size_t as_asked(size_t size, size_t alignment)
{
	const size_t asked = self.aligned_new_size;
	self.aligned_new_size = 0;
	return asked && size - asked < alignment ? asked : size;
}

INTERPOSE(aligned_alloc)
{
	return request(ENTRY_ALIGNED_ALLOC, OP_ALIGNED, as_asked(b, a), a, b, c, d);
}

INTERPOSE(memalign)
{
	return request(ENTRY_MEMALIGN, OP_ALIGNED, b, a, b, c, d);
}

INTERPOSE(valloc)
{
	return request(ENTRY_VALLOC, OP_ALIGNED, a, a, b, c, d);
}

INTERPOSE(pvalloc)
{
	return request(ENTRY_PVALLOC, OP_ALIGNED, a, a, b, c, d);
}

static word mallocx(word size, word b, word c, word d)
{
	return request(ENTRY_MALLOCX, OP_MALLOC, size, size, b, c, d);
}

static word rallocx(word block, word size, word c, word d)
{
	return request(ENTRY_RALLOCX, OP_REALLOC, size, block, size, c, d);
}

static word xallocx(word block, word size, word c, word d)
{
	return request(ENTRY_XALLOCX, OP_REALLOC, size, block, size, c, d);
}

static word dallocx(word block, word b, word c, word d)
{
	return release(ENTRY_DALLOCX, block, b, c, d);
}

static word sdallocx(word block, word b, word c, word d)
{
	return release(ENTRY_SDALLOCX, block, b, c, d);
}

const entry_function jemalloc_interposers[] = {mallocx, rallocx, xallocx, dallocx, sdallocx};

/* Every free then leaves before the countdown, which detached threads would share. */
void allocator_turn_off(void)
{
	memset(block_filter, 1, sizeof block_filter);
}
