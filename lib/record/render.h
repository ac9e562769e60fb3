/* Turns a record into the lines of a log.
 *
 * A log covers the time since some earlier moment: the start, a reset, or the start of a window.
 * So each line is made twice, as of NOW and as of THEN, and the schema says what to subtract.
 *
 * Threads may run on meanwhile, so the times of each cell are first copied to its `rendered`. The
 * lines are written from that copy, and therefore add up. Nothing else in the record changes. */
#pragma once

#include "log/schema.h"
#include "record/view.h"

struct rendered_window {
	/* This copy is from the window's start, and is as large as the view. It is null where the
	 * image began or was reset within the window. */
	const struct record *earlier;
	uint64_t image_start_ns;
	bool was_killed;
	uint64_t children_cpu_ns; /* A child brings the time of its whole life, so this is given. */
	uint64_t first_rss_bytes;
};

struct rendering {
	struct record_view view;
	const struct record_identity *identity; /* It is the host's own, or was checked. */
	const struct record_notes *notes;       /* It is null without an observer. */
	struct log_writer out;
	uint64_t now;      /* Whatever is still open ends at this moment. */
	uint32_t snapshot; /* A number above 0 marks a log that a later one replaces. */
	const struct rendered_window *window; /* It is null for a whole run. */
	uint64_t threads;                     /* The rendering counts these. */
};

void record_render(struct rendering *r);

/* The rest is shared by the render_*.c files. */

enum when { NOW, THEN };

/* Gives an object as it was at one of the two moments. One that did not exist is all zeros. */
#define AS_OF(r, when, object)                                                                     \
	((const __typeof__(*(object)) *)object_as_of(r, when, object, (object)->baseline,          \
	                                             sizeof *(object), __alignof__(*(object))))
const void *object_as_of(struct rendering *r, enum when when, const void *object,
                         record_offset baseline, size_t size, size_t alignment);

static inline uint64_t moment_of(const struct rendering *r, enum when when)
{
	return when == NOW ? r->now : r->view.record->since;
}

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
	return r->window && r->window->earlier ? SPAN_WINDOW : SPAN_RUN;
}

/* Copies a character array that a damaged record may not have terminated. */
#define TERMINATED_COPY(array) __builtin_memcpy((char[sizeof(array) + 1]){0}, array, sizeof(array))

/* Returns what the process has used in the log's time. */
struct record_usage usage_of(struct rendering *r);
/* `names` has room for PATH_DEPTH_LIMIT names, and the result points into it. */
struct log_location cell_location(struct rendering *r, const struct record_cell *cell,
                                  const char **names);
/* Returns no frames for damage. */
struct log_list site_frames(struct rendering *r, record_offset site);
/* Copies the times of a thread's cells, and returns their sum. */
uint64_t copy_cell_times(struct rendering *r, const struct record_thread *thread);
/* Returns how many threads have used the slot in the log's time. */
uint64_t lives_of(struct rendering *r, const struct record_thread *thread);
void render_tree(struct rendering *r, const struct record_thread *thread);
void render_events(struct rendering *r, const struct record_thread *thread);
void render_spikes(struct rendering *r);
uint64_t peak_rss_of(const struct rendering *r);
/* Returns the split at the peak of RSS, or null if the end stands for the peak. */
const struct log_split *earlier_peak_of(const struct rendering *r);
struct log_split end_split_of(const struct rendering *r);
void render_memory(struct rendering *r);
struct weighted heap_peak_of(const struct rendering *r);
void render_heap(struct rendering *r);
