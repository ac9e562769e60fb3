/* Memory that the kernel fills with zeros in a child process, however that was made.
 *
 * Every fast path reads something here, and takes zero to mean that it must leave. So the child of
 * a raw clone finds out that it is one before it can write to its parent's record. */
#pragma once

#include "base/arch.h"

/* Up to a heap of a gigabyte, a larger filter would cost more in cache misses than it saves. */
enum { FILTER_BITS = 14 };

extern HIDDEN struct fork_page {
	_Alignas(ARCH_LARGEST_PAGE) uint8_t block_filter[1 << FILTER_BITS];
	uintptr_t owns_state; /* It is 1 once wallprof's state is this process's own. */
} fork_page;

/* Asks the kernel to clear the page in children. A child inherits the request. */
void fork_page_init(void);
