/* Decides from a stopped thread's call stack whether it may call malloc and the loader. */
#pragma once

#include "inject/host.h"

/* `is_asleep` says that the thread was in a system call that waits for something other than a lock.
 */
bool is_at_safe_point(const struct host *host, pid_t tid, bool is_asleep);
