#include "scopes/counter.h"

#include "base/config.h"
#include "scopes/trace.h"
#include "store/store.h"

enum { COUNTER_LIMIT = 1 << 17 };

/* A keyed row is found under its name's row, which is `total`. */
static struct record_counter *row_of(struct thread *thread, const struct name *name,
                                     const struct record_counter *total, int64_t key)
{
	const uintptr_t a = total ? (uintptr_t)total : (uintptr_t)thread->shared;
	const uintptr_t b = total ? (uintptr_t)key : (uintptr_t)name;
	struct record_counter *row = hash_get(a, b);
	if (row || (thread->counters >= COUNTER_LIMIT && name != name_overflow(name->kind)))
		return row;
	const record_offset recorded = name_in_record(name);
	row = recorded ? store_take(sizeof *row) : NULL;
	if (!row || !hash_put(a, b, row))
		return NULL;
	row->name = recorded;
	row->sides[0].owner = row->sides[1].owner = name;
	row->kind = name->kind;
	row->keyed = total != NULL;
	row->key = key;
	store_push(&thread->shared->counters, row, &row->next);
	thread->counters++;
	return row;
}

/* A key that finds no room still counts in its name's total, and a name in the overflow row. */
static struct record_counter *best_row(struct thread *thread, const struct name *name,
                                       const int64_t *key)
{
	struct record_counter *total = row_of(thread, name, NULL, 0);
	struct record_counter *row = total && key ? row_of(thread, name, total, *key) : total;
	if (row)
		return row;
	store_problem(PROBLEM_COUNTERS);
	return total ? total : row_of(thread, name_overflow(name->kind), NULL, 0);
}

void counter_add(struct thread *thread, const struct name *name, const int64_t *key,
                 uint64_t amount)
{
	struct record_counter *row = name->enabled ? best_row(thread, name, key) : NULL;
	if (!row)
		return;
	const uint32_t side = record->counter_side;
	amounts_count(&row->sides[side].amounts, amount);
	if (!key && name->kind >= KIND_COUNT) {
		struct counter_side **shortcut =
		        &thread->shared->counter_shortcuts[name->serial % COUNTER_SHORTCUTS];
		__atomic_store_n(shortcut, &row->sides[side], __ATOMIC_SEQ_CST);
		if (side != __atomic_load_n(&record->counter_side, __ATOMIC_SEQ_CST))
			*shortcut = NULL; /* A reset came between. */
	}
	if (config.trace && name->kind < KIND_COUNT)
		trace_add(thread->shared, (struct record_event){.start = clock_now(),
		                                                .name = row->name,
		                                                .kind = name->kind});
}
