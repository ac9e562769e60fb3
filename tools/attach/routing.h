/* Decides which processes of a family the library is injected into, and routes their calls back.
 *
 * A guardian process does the second if this command is killed. */
#pragma once

#include "launch/child.h"

#include "attach/lacks.h"

#include <glib.h>
#include <stdbool.h>

struct routing {
	pid_t root;
	int root_fd; /* The root directory of that process, which outlives it. */
	int lock_fd;
	struct sidecar guardian;
	bool is_routed;
};

/* Does nothing for a process that has the preload. Any other is routed, and so are those of its
 * descendants that run the same program. End the routing either way. */
bool routing_begin(struct routing *routing, pid_t root, struct lacks *lacks, GError **error);
/* Until this call, no other command routes the root or routes it back. The lease then says that it
 * is watched. */
void routing_unlock(struct routing *routing);
/* Routes back these processes and their descendants, unless another command is watching them. */
void routing_end(struct routing *routing, GArray *pids);
