/* Turns a record into the lines of a log. docs/log-format.md describes them. */
#pragma once

#include "log/writer.h"
#include "record/record.h"

/* `now` closes whatever is still open. A `snapshot` above 0 marks a log that a later one replaces.
 * Writes to the cells' scratch fields, so only one caller may render a record at a time. */
void record_render(struct record_view *view, uint64_t now, uint32_t snapshot,
                   struct line_writer *out);

/* The latest moment at which the process is known to have been alive. */
uint64_t record_last_seen(struct record_view *view);

/* Lines and parts of lines that a merged log writes in the same way. */
void put_warning(struct line_writer *out, const char *text, uint64_t count);
void put_wrap(struct line_writer *out, const char *pattern, bool found, bool called);
void put_point(struct line_writer *out, const struct record_point *point);
/* `sizes` may be null. */
void put_heap(struct line_writer *out, struct weighted peak, struct weighted live, uint64_t period,
              const struct record_size *sizes);
void end_site(struct line_writer *out, const struct weighted *measures, bool overflow,
              const uint64_t *frames, uint32_t depth);
void field_counter(struct line_writer *out, enum kind kind, const int64_t *key,
                   const struct record_amounts *amounts);

/* The rest is shared by the render_*.c files. */

struct rendering {
	struct record_view *view;
	const struct record *record;
	struct line_writer *out;
	uint64_t now;
	double ns_per_tick;
};

/* Zero if it fell, as a racing reader may find. */
static inline uint64_t rise_between(uint64_t from, uint64_t to)
{
	return (int64_t)(to - from) > 0 ? to - from : 0;
}

static inline uint64_t render_ns(const struct rendering *r, uint64_t ticks)
{
	return round_unsigned((double)ticks * r->ns_per_tick);
}

/* Writes stage= and bucket=, with `suffix` as a last element of the bucket if given. */
void render_location(const struct rendering *r, const struct record_cell *cell, const char *suffix);
/* Fixes the times that a thread's lines will show, and returns their sum. */
uint64_t render_settle(const struct rendering *r, const struct record_thread *thread);
void render_tree(const struct rendering *r, const struct record_thread *thread);
void render_events(const struct rendering *r, const struct record_thread *thread);
void render_spikes(const struct rendering *r);
void render_heap(const struct rendering *r);
