/* This process's record: its file, its mapping and the space in it. */
#pragma once

#include "base/arch.h"
#include "record/record.h"

extern HIDDEN struct record *record;

/* Maps an empty record and makes it current. Without a file, memory will do. */
bool store_open(void);
/* Stops a child of fork from writing to its parent's record; old pointers stay harmless. */
void store_disown(void);
void store_remove(void);
/* Null if the record is only in memory. */
const char *store_path(void);

/* Zeroed space, or null when the record is full. Callers are busy (see thread.h). */
void *store_take(size_t size);
void *store_take_aligned(size_t size, size_t alignment);
record_offset store_text(const char *text);
/* Makes sure that the next `size` bytes can be taken without a system call. */
void store_reserve(size_t size);
/* Links an object, whose `link` is one of its members, into a list that many threads add to. */
void store_push(record_offset *list, void *object, record_offset *link);
/* A warning for the log. */
void store_note(const char *text);
void store_trouble(enum trouble trouble);

INLINE record_offset offset_of(const void *object)
{
	return object ? (record_offset)((const char *)object - (const char *)record) : 0;
}

INLINE void *object_at(record_offset offset)
{
	return offset ? (char *)record + offset : NULL;
}
