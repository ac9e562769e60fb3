/* Counters, values, high-water marks and instants: a row for each thread, name and key. */
#pragma once

#include "state/names.h"
#include "state/thread.h"
#include "store/store.h"

INLINE void amounts_count(struct record_amounts *amounts, uint64_t amount)
{
	amounts->count++;
	amounts->total = add_saturating(amounts->total, amount);
	if (unlikely(amount > amounts->max))
		amounts->max = amount;
}

INLINE bool counter_add_quickly(const struct name *name, uint32_t shortcut, uint64_t amount)
{
	struct counter_side *const side = self.shared->shortcuts[shortcut];
	if (unlikely(!side) || unlikely(side->owner != name))
		return false;
	amounts_count(&side->amounts, amount);
	return true;
}

/* For a busy thread. `key` may be null. */
void counter_note(struct thread *thread, const struct name *name, const int64_t *key,
                  uint64_t amount);
