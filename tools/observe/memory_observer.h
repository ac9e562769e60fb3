/* The observer's part in measuring memory. It reads /proc, and so costs the host's code nothing.
 *
 * It takes a census at each new peak of RSS. It also keeps the last census, the kernel's sums and
 * the state of fresh blocks up to date, which a host that is killed cannot do for itself. */
#pragma once

#include "record/view.h"

#include <glib.h>

struct memory_observer {
	struct record *notes; /* See observed.h. */
	uint64_t census_at, census_ns, usage_due;
	GArray *checks; /* It has what the last census found of each fresh block, or is null. */
};

/* `directory` is that of a running thread under /proc. Returns false if the thread is gone. */
bool memory_observer_look(struct memory_observer *observer, struct record_view *view,
                          const char *directory, uint64_t now);
/* Does the same for a copy of the record, with a census whether or not one is due. */
bool memory_observer_complete(struct memory_observer *observer, struct record_view *copy,
                              const char *directory);
/* Charges the first touch that the last census found, in a copy or in the record of a dead host. */
void memory_observer_settle(const struct memory_observer *observer, struct record_view *view);
void memory_observer_deinit(struct memory_observer *observer);
