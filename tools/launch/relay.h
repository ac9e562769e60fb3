/* Stands in for a running program: passes signals on to it, and stops when it stops. The rules are
 * in docs/launcher.md. */
#pragma once

#include "launch/child.h"

#include <stdbool.h>
#include <sys/resource.h>

struct launched {
	pid_t pid;
	struct rusage usage; /* It includes the descendants that the program waited for. */
	bool interrupted;    /* The launcher was told to end, whether or not the program obeyed. */
};

/* Returns the program's wait status, and fills in the rest of `program`. The caller must have
 * blocked every signal. */
int relay_until_exit(struct launched *program, struct sidecar witness, struct sidecar companion);
