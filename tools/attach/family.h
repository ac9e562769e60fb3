/* The processes under `wallprof attach`: the one that was named, and its descendants.
 *
 * A new record in the directory of the first is noticed at once, and is taken if its parent is in
 * the family. A slow search of /proc finds the rest, such as a child that has changed its user. */
#pragma once

#include "attach/attached.h"
#include "attach/routing.h"

struct family {
	pid_t root;
	GPtrArray *members;   /* It holds struct attached. */
	GPtrArray *newcomers; /* It holds a struct observed for each record that is not complete
	                         yet. */
	GHashTable
	        *pids; /* It maps the ids that members have of themselves to when they were seen. */
	GHashTable
	        *refused; /* It has the ids of the descendants that a message has been given for. */
	int inotify_fd, directory_fd, proc_fd;
	char *directory, *proc;
	GString *log; /* It has the logs of the members that ended in this window. */
	uint64_t run, window_start_ns;
	uint64_t renewed_at, search_due, emptied_at;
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
