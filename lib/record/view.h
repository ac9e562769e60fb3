/* Checked access to a record that may be damaged, or that its host is still writing.
 *
 * Every link is tested against the view's size. A bad one yields nothing and marks the view as
 * damaged, after which all lists end at once. */
#pragma once

#include "record/record.h"

struct record_view {
	struct record *record;
	size_t size;
	const uint32_t *growing_size; /* In the host, other threads may go on adding objects. */
	uint64_t steps_left;          /* This bounds the work that a cycle of links can cause. */
	bool damaged;
};

struct record_view record_view(struct record *record, size_t size);
struct record_view record_view_growing(struct record *record, const uint32_t *size);

/* These return null for offset 0 and for damage. */
void *record_aligned_at(struct record_view *view, record_offset offset, size_t size,
                        size_t alignment);
void *record_at(struct record_view *view, record_offset offset, size_t size);
struct record_cell *record_parent(struct record_view *view, const struct record_cell *cell);

static inline record_offset record_offset_of(const struct record_view *view, const void *object)
{
	return (record_offset)((const char *)object - (const char *)view->record);
}

/* Returns null where no observer of `wallprof run` has room for notes. */
struct record_notes *record_notes(struct record_view *view);
/* Returns an empty string for offset 0 and for damage. */
const char *record_text(struct record_view *view, record_offset offset);
const char *record_name_text(struct record_view *view, record_offset name);
/* Returns the latest moment at which the process is known to have been alive. */
uint64_t record_last_seen(struct record_view *view);

#define RECORD_EACH(type, item, view, first, link)                                                 \
	for (type *item = record_aligned_at(view, first, sizeof(type), _Alignof(type)); item;      \
	     item = record_aligned_at(view, item->link, sizeof(type), _Alignof(type)))
