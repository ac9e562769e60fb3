/* Borrows one thread of the host: stops it, sends it into the stub, and lets go of it at once. All
 * that depends on the processor is here and in stub.S. */
#pragma once

#include "inject/host.h"

/* Says whether this processor has what the stub needs. */
bool can_borrow(void);
/* The stub is in the host at `stub`. Fails if no thread comes to a safe point within some seconds.
 */
bool borrow_thread(const struct host *host, uint64_t stub, bool route_on, GError **error);
/* This is the mask that the stub runs with. */
uint64_t stub_signal_mask(void);
