/* Turns a record into the lines of a log.
 *
 * Threads may run on meanwhile, so the times of each cell are first copied to its `rendered`. The
 * lines are written from that copy, and therefore add up. Nothing else in the record changes. */
#pragma once

#include "log/schema.h"
#include "record/view.h"

/* `wallprof attach` renders the difference of two copies of a record. These go with it. */
struct rendered_window {
	uint64_t image_start_ns;
	enum span span; /* It is SPAN_RUN for an image that began within the window. */
	bool was_killed;
	uint64_t first_rss_bytes;
	double recent_growth_bytes;
};

struct rendering {
	struct record_view view;
	struct log_writer out;
	uint64_t now;      /* Whatever is still open ends at this moment. */
	uint32_t snapshot; /* A number above 0 marks a log that a later one replaces. */
	const struct rendered_window *window; /* It is null for a whole run. */
	uint64_t threads;                     /* The rendering counts these. */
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

static inline enum span span_of(const struct rendering *r)
{
	return r->window ? r->window->span : SPAN_RUN;
}

/* Gives one of the kernel's sums since the start or the last reset. */
#define USED(record, sum) rise_between((record)->usage_baseline.sum, (record)->usage.sum)

/* Copies a character array that a damaged record may not have terminated. */
#define TERMINATED_COPY(array) __builtin_memcpy((char[sizeof(array) + 1]){0}, array, sizeof(array))

/* `names` has room for PATH_DEPTH_LIMIT names, and the result points into it. */
struct log_location cell_location(struct rendering *r, const struct record_cell *cell,
                                  const char **names);
/* Returns no frames for damage. */
struct log_list site_frames(struct rendering *r, record_offset site);
/* Copies the times of a thread's cells, and returns their sum. */
uint64_t copy_cell_times(struct rendering *r, const struct record_thread *thread);
void render_tree(struct rendering *r, const struct record_thread *thread);
void render_events(struct rendering *r, const struct record_thread *thread);
void render_spikes(struct rendering *r);
struct weighted heap_peak_of(const struct rendering *r);
void render_heap(struct rendering *r);
