#include "alloc/glibc_frees.h"

#include "base/config.h"

#include <gnu/libc-version.h>
#include <string.h>

enum { MANY_FREES = 4096, SURPLUS_LIMIT = 2 * MANY_FREES };
enum { FAST_BIN_LIMIT = 128 };

struct glibc_layout glibc_layout;

void glibc_frees_init(void)
{
	const char *tunables = config.glibc_tunables ? config.glibc_tunables : "";
	if (strverscmp(gnu_get_libc_version(), "2.43") < 0 && !strstr(tunables, "mxfast"))
		glibc_layout.fast_header_limit = FAST_BIN_LIMIT + CHUNK_FLAGS;
	if (!config.is_injected && !strstr(tunables, "hugetlb"))
		glibc_layout.thread_heap_bytes = THREAD_HEAP_BYTES;
}

/* Frees stall only once many blocks have piled up. So they are inspected only while a cell is
 * young, frees more than it allocates, or deals in large blocks. */
static bool should_inspect(struct cell *cell)
{
	struct free_history *const history = &cell->frees;
	const uint64_t frees = cell_frees(&cell->shared);
	const uint64_t requests = cell_allocations(&cell->shared);
	const int64_t balance = (int64_t)(frees - requests);
	const int64_t surplus = history->surplus + balance - history->balance;
	history->balance = balance;
	history->surplus = LESSER(GREATER(surplus, 0), SURPLUS_LIMIT);

	uint64_t small_requests = 0;
	for (uint32_t op = 0; op < OP_LEAF; op++)
		if (op != OP_FREE)
			small_requests += stream_count(cell_stream(cell, STREAM_SMALL + op));
	return frees < MANY_FREES || history->surplus > MANY_FREES ||
	       small_requests < requests - requests / 4;
}

void glibc_frees_review(struct cell *cell)
{
	struct record_stream *const plain = cell_stream(cell, STREAM_FREE);
	cell->frees.inspecting = should_inspect(cell);
	/* A countdown at zero sends every free to be inspected. A gap in which no call has been
	 * counted yet can be dropped without bias, since gaps are geometric. */
	const bool gap_is_whole =
	        plain->left > 0 && plain->gap == (uint32_t)plain->left + plain->warm_up + 1;
	if (!cell->frees.inspecting || !gap_is_whole)
		return;
	__atomic_fetch_sub(&plain->issued, (uint64_t)plain->left, __ATOMIC_RELAXED);
	plain->left = 0;
	plain->gap = plain->weight = 1;
	plain->warm_up = false;
}
