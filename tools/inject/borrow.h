/* Borrows one thread of the host: stops it, sends it into the stub, and lets go of it at once. All
 * that depends on the processor is here and in stub.S. */
#pragma once

#include "inject/placement.h"

/* Says whether this processor has what the stub needs. */
bool can_borrow(void);
/* Fails if no thread comes to a safe point within some seconds. Nothing is written to the host
 * until one has. */
bool borrow_thread(const struct host *host, const struct placement *stub, bool route_on,
                   GError **error);
