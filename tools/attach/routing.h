/* Decides which processes of a family the library is injected into, and routes their calls back. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Does nothing for a process that has the preload. Any other is routed, and so are those of its
 * descendants that run the same program. */
bool routing_begin(pid_t root, GError **error);
/* Routes back these processes and their descendants, unless another command is watching them. */
void routing_end(const GArray *pids);
