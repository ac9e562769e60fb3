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

INLINE void *object_at(record_offset offset)
{
	return offset ? (char *)record + offset : NULL;
}

/* The host trusts the links of its own record, so it needs no view. */
#define STORE_EACH(type, item, first, link)                                                        \
	for (type *item = object_at(first); item; item = object_at(item->link))
