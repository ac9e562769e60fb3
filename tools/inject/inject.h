/* Loads the library into a running process, and has it route the process's allocator calls.
 *
 * A small stub is written into unused room in the host's modules. One thread is stopped at a point
 * where it holds no lock of the allocator or the loader, sent into the stub and let go. The stub
 * saves the thread's state, has the library opened, and returns to where the thread was. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define LOADED_BUT_OFF "it has loaded wallprof, but that is off or has no record in a file"

/* Routes the calls through wallprof, or back, and waits until that is done. A process that is not
 * routed is left alone by a request to route it back. */
bool inject_route(pid_t pid, bool on, GError **error);
