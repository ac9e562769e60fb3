#include "scopes/counter.h"

#include "base/config.h"
#include "scopes/scope_run.h"

enum { COUNTER_LIMIT = 1 << 17 };

static struct record_counter *row_at(struct thread *thread, uintptr_t a, uintptr_t b,
                                     const struct name *name, const int64_t *key)
{
	struct record_counter *row = map_get(a, b);
	if (row || (thread->counters >= COUNTER_LIMIT && name != name_overflow(name->kind)))
		return row;
	if (!(row = store_take(sizeof *row)) || !(row->name = name_record(name)) ||
	    !map_put(a, b, row))
		return NULL;
	row->sides[0].owner = row->sides[1].owner = name;
	row->kind = name->kind;
	row->keyed = key != NULL;
	row->key = key ? *key : 0;
	store_push(&thread->shared->counters, row, &row->next);
	thread->counters++;
	return row;
}

static struct record_counter *plain_row(struct thread *thread, const struct name *name)
{
	return row_at(thread, (uintptr_t)thread->shared, (uintptr_t)name, name, NULL);
}

void counter_note(struct thread *thread, const struct name *name, const int64_t *key,
                  uint64_t amount)
{
	if (!name->enabled)
		return;
	struct record_counter *row = plain_row(thread, name);
	struct record_counter *keyed =
	        row && key ? row_at(thread, (uintptr_t)row, (uintptr_t)*key, name, key) : NULL;
	if (!row || (key && !keyed))
		store_trouble(TROUBLE_COUNTERS);
	/* A key that finds no room still counts in its name's total. */
	row = keyed ? keyed : row ? row : plain_row(thread, name_overflow(name->kind));
	if (!row)
		return;
	const uint32_t side = record->side;
	amounts_count(&row->sides[side].amounts, amount);
	if (!key && name->kind >= KIND_COUNT) {
		struct counter_side **shortcut = &thread->shared->shortcuts[name_shortcut(name)];
		__atomic_store_n(shortcut, &row->sides[side], __ATOMIC_SEQ_CST);
		if (side != __atomic_load_n(&record->side, __ATOMIC_SEQ_CST))
			*shortcut = NULL; /* a reset came between */
	}
	if (config.trace && name->kind < KIND_COUNT)
		watch_trace(thread->shared, row->name, name->kind, clock_now(), 0);
}
