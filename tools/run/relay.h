/* Stands in for a running program: passes signals on to it, and stops when it stops. The rules are
 * in docs/launcher.md. */
#pragma once

#include "run/child.h"

/* Returns the program's wait status. The caller must have blocked every signal. */
int relay_until_exit(pid_t program, struct sidecar witness, struct sidecar companion);
