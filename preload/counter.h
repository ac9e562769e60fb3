/* Counters, values, high-water marks and instants: a row for each thread, name and key. */
#pragma once

#include "names.h"
#include "store.h"
#include "thread.h"

INLINE void counter_add(struct record_counter *counter, uint64_t amount)
{
	struct record_amounts *const amounts = &counter->sides[record->side];
	amounts->count++;
	if (unlikely(__builtin_add_overflow(amounts->total, amount, &amounts->total)))
		amounts->total = UINT64_MAX;
	if (unlikely(amount > amounts->max))
		amounts->max = amount;
}

INLINE bool counter_add_quickly(const struct name *name, uint64_t amount)
{
	const struct map_entry *const row = map_find((uintptr_t)self.shared, (uintptr_t)name);
	if (likely(row))
		counter_add(row->value, amount);
	return row;
}

/* For a busy thread. `key` may be null. */
void counter_note(struct thread *thread, const struct name *name, const int64_t *key,
                  uint64_t amount);
