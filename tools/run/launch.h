/* Runs a program on a user's behalf, so that signals and the exit status pass through wallprof. */
#pragma once

#include <stdbool.h>

/* Runs it to its end and returns its wait status. With `quiet` its input and output are /dev/null.
 * A program that cannot start exits as it would in a shell. */
int launch(char **command, char **environment, bool quiet);
/* Raises the signal that ended the program, if one did. Otherwise returns its exit status. */
int propagate_status(int status);
