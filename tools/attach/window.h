/* A window is the difference between two copies of a record. It is itself made into a record, with
 * the observer's notes put in, and rendered like any other. The host's own record never changes, so
 * its final log is still that of the whole run. */
#pragma once

#include "record/view.h"

#include <glib.h>

/* One moment, on the host's clock and on the system's two. */
struct moment {
	uint64_t ticks, monotonic_ns, real_ns;
};

struct record_copy {
	struct record *record; /* It is null if there is no copy. */
	size_t size;
	struct moment at;
	uint64_t rss_bytes;
};

struct window {
	/* Without a record in `first`, the window starts with the image. */
	const struct record_copy *first, *last;
	const struct record *notes;
	const struct log_timeline *points;
	uint64_t run, children_cpu_ns;
	bool has_ended;
};

uint64_t ticks_of(const struct record *record);
struct moment moment_now(const struct record *record);
/* Copies the open record. Returns false if it is damaged. */
bool record_copy_take(struct record_copy *copy, int fd);
void record_copy_deinit(struct record_copy *copy);
/* Appends the window's log. Returns false if the record is damaged. */
bool window_render(const struct window *window, GString *log);
