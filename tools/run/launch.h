/* Starts a program under the preload. */
#pragma once

#include "profile/profile.h"

/* The environment for a profiled program whose logs go to `directory`. `allocator` may be null. */
char **launch_environment(const char *directory, const char *allocator_path);
/* An installed allocator's path: empty for glibc, null if there is none. `name` may be a path. */
char *find_allocator(const char *name);
/* A fresh directory in the user's private one. */
char *make_run_directory(void);
/* Says so if the preload cannot enter the program. */
void warn_if_unseen(const char *program);

/* Runs it to its end, and passes on the signals that are sent to wallprof. With `quiet` its input
 * and output are /dev/null. Returns its wait status; one that cannot start exits as in a shell. */
int launch(char **command, char **environment, bool quiet);
