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
	counter_count(row, amount);
	if (!key && name->kind >= KIND_COUNT) {
		/* A signal handler's count must not find one name with the row of another. */
		struct counter_shortcut *const shortcut =
		        &thread->hooks.counters[name->serial % COUNTER_SHORTCUTS];
		shortcut->row = NULL;
		compiler_barrier();
		shortcut->name = name;
		compiler_barrier();
		shortcut->row = row;
	}
	if (config.trace && name->kind < KIND_COUNT)
		trace_add(thread, (struct record_event){.start = clock_now(),
		                                        .name = row->name,
		                                        .kind = name->kind});
}
