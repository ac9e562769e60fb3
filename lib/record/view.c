#include "record/view.h"

#include <string.h>

struct record_view record_view(struct record *record, size_t size)
{
	/* A sound record needs the most steps if each line walks a path of the greatest depth. */
	const uint64_t lines = size / sizeof(struct record_stratum);
	const uint64_t depth = LESSER(size / sizeof(struct record_cell), PATH_DEPTH_LIMIT);
	return (struct record_view){
	        .record = record, .size = size, .steps_left = lines * (16 + 4 * depth)};
}

void *record_aligned_at(struct record_view *view, record_offset offset, size_t size,
                        size_t alignment)
{
	if (!offset || view->damaged)
		return NULL;
	if (offset < sizeof(struct record) || offset & (alignment - 1) || offset > view->size ||
	    size > view->size - offset || view->steps_left-- == 0) {
		view->damaged = true;
		return NULL;
	}
	return (char *)view->record + offset;
}

void *record_at(struct record_view *view, record_offset offset, size_t size)
{
	return record_aligned_at(view, offset, size, RECORD_ALIGNMENT);
}

struct record_cell *record_cell_at(struct record_view *view, uint64_t host_address)
{
	const uint64_t offset = host_address - view->record->identity.base;
	/* A cell that is newer than the view is not damage. */
	if (view->size < sizeof(struct record_cell) ||
	    offset > view->size - sizeof(struct record_cell))
		return NULL;
	return record_at(view, (record_offset)offset, sizeof(struct record_cell));
}

struct record_cell *record_parent(struct record_view *view, const struct record_cell *cell)
{
	/* Insisting that a parent is older keeps a damaged tree free of cycles. */
	struct record_cell *parent = record_at(view, cell->place.parent, sizeof *parent);
	if (parent < cell)
		return parent;
	view->damaged = true;
	return NULL;
}

const char *record_text(struct record_view *view, record_offset offset)
{
	const char *text = record_at(view, offset, 1);
	if (text && !memchr(text, '\0', LESSER(view->size - offset, RECORD_PATH_BYTES)))
		view->damaged = true;
	return text && !view->damaged ? text : "";
}

const char *record_name_text(struct record_view *view, record_offset name)
{
	const struct record_name *found = record_at(view, name, sizeof *found);
	return found ? record_text(view, found->text) : OVERFLOW_NAME;
}

uint64_t record_last_seen(struct record_view *view)
{
	const struct record *record = view->record;
	if (record->end_ticks)
		return record->end_ticks;
	uint64_t latest = record->since;
	RECORD_EACH (const struct record_thread, thread, view, record->threads, next) {
		latest += rise_between(latest, thread->timed_since);
		latest += rise_between(latest, thread->alive_at);
	}
	return latest;
}
