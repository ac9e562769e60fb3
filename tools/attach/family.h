/* The processes under `wallprof attach`: the one that was named, and its descendants.
 *
 * A new record beside a member's is noticed at once, and is taken if its parent is in the family. A
 * slow search of /proc finds the rest, such as a child that has changed its user. */
#pragma once

#include "attach/attached.h"
#include "attach/inbox.h"
#include "attach/routing.h"

struct family {
	pid_t root;
	GPtrArray *members; /* It holds struct attached. */
	GHashTable *pids; /* The ids that members have of themselves lead to when they were seen. */
	GHashTable *absent; /* The last search found these descendants, which are no members. */
	struct inbox *inbox;
	struct lacks *lacks;
	int proc_fd;
	char *proc;
	GString *log; /* It has the logs of the members that ended in this window. */
	uint64_t run, start_ns, window_start_ns;
	uint64_t renewed_at, tidied_at, search_due, emptied_at;
	/* The kernel has counted this much for the root's descendants, and had when it was last
	 * logged. */
	uint64_t children_cpu_ns, logged_children_cpu_ns;
	bool has_lapsed; /* Since the last collection, children may have found no lease. */
	bool is_leaving;
	char *program;
	struct routing routing;
};

struct family *family_new(pid_t root);
bool family_attach(struct family *family, GError **error);
/* Looks at every member once. Returns false when none is left. */
bool family_look(struct family *family);
/* Returns the logs of the window that ends now, and begins the next. */
GString *family_end_window(struct family *family);
/* Lets go of every member, and routes back those that were started without the preload. */
void family_free(struct family *family);
