/* Counters, values, high-water marks and instants. Each thread has a row for each name and key, and
 * a small table of shortcuts to the rows that it used last. */
#pragma once

#include "state/names.h"
#include "state/thread.h"

INLINE void amounts_count(struct amounts *amounts, uint64_t amount)
{
	amounts->count++;
	amounts->total = add_saturating(amounts->total, amount);
	if (unlikely(amount > amounts->max))
		amounts->max = amount;
}

INLINE bool counter_add_quickly(const struct name *name, uint32_t shortcut, uint64_t amount)
{
	struct counter_side *const side = own_shared()->counter_shortcuts[shortcut];
	if (unlikely(!side) || unlikely(side->owner != name))
		return false;
	amounts_count(&side->amounts, amount);
	return true;
}

/* The thread is busy. `key` may be null. */
void counter_add(struct thread *thread, const struct name *name, const int64_t *key,
                 uint64_t amount);
