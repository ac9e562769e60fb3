/* Turns a record into the lines of a log. It only reads the record.
 *
 * Threads may run on meanwhile, so the times of all cells are first copied to a table that the
 * caller provides. The lines are written from that copy, and therefore add up. */
#pragma once

#include "log/schema.h"
#include "record/view.h"

struct cell_times {
	uint64_t exclusive_ns, inclusive_ns, stage_ns;
	double probe_ns, subtree_probe_ns;
};

struct rendering {
	struct record_view view;
	struct log_writer out;
	uint64_t now;      /* Whatever is still open ends at this moment. */
	uint32_t snapshot; /* A number above 0 marks a log that a later one replaces. */
	/* The table starts zeroed, and has room for the record's cell_count and one spare. */
	struct cell_times *cells;
	uint32_t cell_count;
};

void record_render(struct rendering *r);

/* The rest is shared by the render_*.c files. */

static inline double ticks_to_ns(const struct rendering *r, double ticks)
{
	return ticks * r->view.record->ns_per_tick;
}

static inline uint64_t whole_ns(const struct rendering *r, uint64_t ticks)
{
	return round_unsigned(ticks_to_ns(r, (double)ticks));
}

/* Copies a character array that a damaged record may not have terminated. */
#define TERMINATED_COPY(array) __builtin_memcpy((char[sizeof(array) + 1]){0}, array, sizeof(array))

/* `names` has room for PATH_DEPTH_LIMIT names, and the result points into it. */
struct log_location cell_location(struct rendering *r, const struct record_cell *cell,
                                  const char **names);
/* Fills the table with a thread's times, and returns their sum. */
uint64_t copy_cell_times(struct rendering *r, const struct record_thread *thread);
void render_tree(struct rendering *r, const struct record_thread *thread);
void render_events(struct rendering *r, const struct record_thread *thread);
void render_spikes(struct rendering *r);
void render_heap(struct rendering *r);
