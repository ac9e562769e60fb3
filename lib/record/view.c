#include "record/view.h"

#include <string.h>

struct record_view record_view(struct record *record, size_t size)
{
	/* A sound record needs the most steps if each line walks a path of the greatest depth. */
	const uint64_t lines = size / sizeof(struct record_stratum);
	const uint64_t depth = LESSER(size / sizeof(struct record_cell), PATH_DEPTH_LIMIT);
	return (struct record_view){
	        .record = record, .size = size, .steps_left = lines * (64 + 4 * depth)};
}

struct record_view record_view_growing(struct record *record, const uint32_t *size)
{
	struct record_view view = record_view(record, __atomic_load_n(size, __ATOMIC_ACQUIRE));
	view.growing_size = size;
	return view;
}

void *record_aligned_at(struct record_view *view, record_offset offset, size_t size,
                        size_t alignment)
{
	if (!offset || view->damaged)
		return NULL;
	if (view->growing_size && offset + size > view->size)
		*view = record_view_growing(view->record, view->growing_size);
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

struct record_cell *record_parent(struct record_view *view, const struct record_cell *cell)
{
	/* Insisting that a parent is older keeps a damaged tree free of cycles. */
	struct record_cell *parent = record_at(view, cell->place.parent, sizeof *parent);
	if (parent < cell)
		return parent;
	view->damaged = true;
	return NULL;
}

struct record_notes *record_notes(struct record_view *view)
{
	return record_at(view, view->record->notes, sizeof(struct record_notes));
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
	const struct record_notes *notes = record_notes(view);
	if (record->end_ticks || (notes && notes->end_ticks))
		return record->end_ticks ? record->end_ticks : notes->end_ticks;
	uint64_t latest = record->since;
	RECORD_EACH (const struct record_thread, thread, view, record->threads, next) {
		latest += rise_between(latest, thread->timed_since);
		latest += rise_between(latest, thread->alive_at);
	}
	return latest;
}
