/* A window is the log of the time between two copies of a record. The host's own record never
 * changes, so its final log is still that of the whole run. */
#pragma once

#include "observe/record_copy.h"

struct window {
	/* Without a record in `first`, the window starts with the image. */
	const struct record_copy *first, *last;
	const struct record_notes *notes; /* It may be null. */
	uint64_t run, children_cpu_ns;
	bool has_ended;
};

/* Appends the window's log. Returns false if the record is damaged. */
bool window_render(const struct window *window, GString *log);
