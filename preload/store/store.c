#include "store/store.h"

#include <string.h>

/* Threads may publish out of order, so the last of them goes on until the copy is up to date. */
static void publish_used(void)
{
	for (uint32_t used = 0; used != __atomic_load_n(&record_used, __ATOMIC_SEQ_CST);) {
		used = __atomic_load_n(&record_used, __ATOMIC_SEQ_CST);
		__atomic_store_n(&record->used, used, __ATOMIC_SEQ_CST);
	}
}

void *store_take_aligned(size_t size, size_t alignment)
{
	uint32_t used = __atomic_load_n(&record_used, __ATOMIC_RELAXED);
	for (;;) {
		const size_t start = (used + alignment - 1) & -alignment;
		if (!mapping_grow(start + size)) {
			store_problem(PROBLEM_RECORD_FULL);
			return NULL;
		}
		if (__atomic_compare_exchange_n(&record_used, &used, (uint32_t)(start + size),
		                                false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
			publish_used();
			return (char *)record + start;
		}
	}
}

void *store_take(size_t size)
{
	return store_take_aligned(size, RECORD_ALIGNMENT);
}

record_offset store_text(const char *text)
{
	const size_t length = text ? strnlen(text, RECORD_PATH_BYTES - 1) : 0;
	char *copy = length ? store_take(length + 1) : NULL;
	return copy ? offset_of(memcpy(copy, text, length)) : 0;
}

void store_push(record_offset *list, void *object, record_offset *link)
{
	*link = __atomic_load_n(list, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(list, link, offset_of(object), false, __ATOMIC_RELEASE,
	                                    __ATOMIC_RELAXED))
		;
}

void store_warning(enum problem problem, const char *text)
{
	struct record_warning *warning = store_take(sizeof *warning);
	if (!warning)
		return;
	warning->problem = problem;
	warning->text = store_text(text);
	if (warning->text)
		store_push(&record->warnings, warning, &warning->next);
}

void store_problem(enum problem problem)
{
	__atomic_fetch_add(&record->problems[problem], 1, __ATOMIC_RELAXED);
}
