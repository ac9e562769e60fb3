/* Hands out the space in this process's record, and links objects into its lists. Any thread may
 * do so, as long as it is busy (see state/thread.h). Nothing is ever given back. */
#pragma once

#include "store/mapping.h"

/* These return zeroed space, or null when the record is full. */
void *store_take(size_t size);
void *store_take_aligned(size_t size, size_t alignment);
/* Returns 0 for null, for an empty string, and when the record is full. */
record_offset store_text(const char *text);
/* Puts an object at the head of a list. `link` is the object's member that leads on. */
void store_push(record_offset *list, void *object, record_offset *link);

/* These become warnings in the log. */
void store_warning(enum problem problem, const char *text);
void store_problem(enum problem problem);

INLINE record_offset offset_of(const void *object)
{
	return object ? (record_offset)((const char *)object - (const char *)record) : 0;
}

/* Another process may have written the offset. What it leads to is then nonsense, but is within
 * the record. */
#define OBJECT_AT(type, offset) ((type *)object_at(offset, sizeof(type), _Alignof(type)))

INLINE void *object_at(record_offset offset, size_t size, size_t alignment)
{
	const bool is_sound = offset && offset % alignment == 0 &&
	                      offset + size <= __atomic_load_n(&record_used, __ATOMIC_ACQUIRE);
	return likely(is_sound) ? (char *)record + offset : NULL;
}

/* The count of steps ends a list that leads in a circle. */
#define STORE_EACH(type, item, first, link)                                                        \
	for (uint32_t item##_steps = record_used / RECORD_ALIGNMENT; item##_steps;                 \
	     item##_steps = 0)                                                                     \
		for (type *item = OBJECT_AT(type, first); item && --item##_steps;                  \
		     item = OBJECT_AT(type, item->link))
