#include "alloc/glibc_frees.h"

enum { DRAIN_SURPLUS = 4096 };

/* Frees stall only once many blocks have piled up, so they are inspected only while a cell is
 * young, frees more than it allocates, or deals in large blocks. */
static bool should_drain(struct record_cell *cell)
{
	const uint64_t frees = cell_frees(cell), allocations = cell_allocations(cell);
	const int64_t balance = (int64_t)(frees - allocations),
	              surplus = cell->surplus + balance - cell->balance;
	const struct record_stream *const streams = cell->meter.streams;
	cell->balance = balance;
	cell->surplus = surplus < 0                            ? 0
	                : surplus < 2 * (int64_t)DRAIN_SURPLUS ? surplus
	                                                       : 2 * (int64_t)DRAIN_SURPLUS;
	const uint64_t small =
	        stream_count(&streams[OP_MALLOC]) + stream_count(&streams[OP_CALLOC]) +
	        stream_count(&streams[OP_REALLOC]) + stream_count(&streams[OP_ALIGNED]);
	return (frees < DRAIN_SURPLUS || cell->surplus > DRAIN_SURPLUS ||
	        small < allocations - allocations / 4);
}

void drain_update(struct record_cell *cell)
{
	struct record_stream *const plain = &cell->meter.streams[STREAM_FREE];
	cell->draining = should_drain(cell);
	/* A countdown at zero sends every free to free_when_due(). Gaps have no memory, so one that
	 * has not begun can be dropped, and the next free is a fair first of a new one. */
	if (cell->draining && plain->left > 0 &&
	    plain->gap == (uint32_t)plain->left + plain->rehearsal + 1) {
		__atomic_fetch_sub(&plain->issued, (uint64_t)plain->left, __ATOMIC_RELAXED);
		plain->left = 0;
		plain->gap = plain->weight = 1;
		plain->rehearsal = false;
	}
}
