/* Tells whether a process's dynamic loader is between operations.
 *
 * A stack cannot show this. A child that was forked while another thread was in the loader has that
 * thread's locks and half-done work for good, and a dlopen() there would hang or abort. */
#pragma once

#include "inject/host.h"

bool is_loader_idle(const struct host *host);
