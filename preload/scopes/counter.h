/* Counters, values, high-water marks and instants. Each thread has a row for each name and key, and
 * a small table of shortcuts to the rows that it used last. */
#pragma once

#include "state/names.h"
#include "state/thread.h"
#include "store/mapping.h"

INLINE void counter_count(struct record_counter *row, uint64_t amount)
{
	row->count++;
	row->total += amount;
	if (unlikely(amount > row->max))
		row->max = amount;
}

/* A new window needs the slow path, which restarts the maxima. */
INLINE bool counter_add_quickly(const struct name *name, uint32_t index, uint64_t amount)
{
	const struct hook_state *const hooks = own_hooks();
	const struct counter_shortcut *const shortcut = &hooks->counters[index];
	struct record_counter *const row = shortcut->row;
	if (unlikely(!row) || unlikely(shortcut->name != name) ||
	    unlikely(hooks->window_serial != record->control.serial))
		return false;
	counter_count(row, amount);
	return true;
}

/* The thread is busy. `key` may be null. */
void counter_add(struct thread *thread, const struct name *name, const int64_t *key,
                 uint64_t amount);
