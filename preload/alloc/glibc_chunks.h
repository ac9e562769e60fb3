/* How glibc lays out its heap. A chunk's size is in the word before its block, with these flags in
 * the low bits. A thread's heap is aligned to its size. */
#pragma once

#include "base/arch.h"

enum { CHUNK_PREVIOUS_IN_USE = 1, CHUNK_MAPPED = 2, CHUNK_THREAD_HEAP = 4, CHUNK_FLAGS = 7 };
enum { THREAD_HEAP_BYTES = 64 << 20 };

extern void *__curbrk;

INLINE word chunk_size_field(word block)
{
	return ((const word *)block)[-1];
}
