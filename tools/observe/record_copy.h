/* A private copy of a running process's record, and the moment at which it was taken. */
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

uint64_t ticks_of(const struct record *record);
struct moment moment_now(const struct record *record);
/* Copies the open record. Returns false if it is damaged. */
bool record_copy_take(struct record_copy *copy, int fd);
/* Returns a new copy of a copy, filled up with zeros. `copy` may have no record. */
struct record *record_copy_enlarged(const struct record_copy *copy, size_t size);
void record_copy_deinit(struct record_copy *copy);
