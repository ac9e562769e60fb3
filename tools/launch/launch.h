/* Runs a program on a user's behalf, so that signals and the exit status pass through wallprof. */
#pragma once

#include "launch/relay.h"
#include "linked/plans.h"

struct launch {
	char **command, **environment;
	const int *streams; /* These three become its standard streams. With null it gets ours. */
	/* If set, this runs beside the program in a process of its own, with every signal blocked.
	 * It returns once `stop_fd` polls as ready. */
	void (*companion)(int stop_fd, void *context);
	void *context;
	const struct plan_options *plans; /* If set, linked allocators are looked for. */
	struct launched *launched; /* It may be null. The companion finds the pid filled in. */
};

/* Runs it to its end and returns its wait status. A program that cannot start exits as it would in
 * a shell. With no room for a process, a program that shares our streams replaces wallprof. */
int launch(const struct launch *what);
/* Raises the signal that ended the program, if one did. Otherwise returns its exit status. */
int propagate_status(int status);
