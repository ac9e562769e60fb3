/* An inherited seccomp filter cannot be read, and may kill the process for a system call, as
 * systemd's usual one does for mincore(). So a child tries such a call first. */
#pragma once

#include <stdbool.h>

/* Returns what `attempt` does, or false if a filter kills for it. Under a filter it runs in a
 * child, which sends no signal and leaves no core. */
bool attempt_safely(bool (*attempt)(void));
