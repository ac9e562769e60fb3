/* The one interpreter whose frames are read. python.c fills this in before any walk uses it. */
#pragma once

#include "python/layout.h"

#include <link.h>

struct addresses {
	uintptr_t start, size;
};

INLINE bool addresses_hold(struct addresses addresses, uintptr_t address)
{
	return address - addresses.start < addresses.size;
}

extern HIDDEN struct interpreter {
	const struct layout *layout;
	/* Neither function allocates or takes a lock. */
	int (*is_initialized)(void);
	uintptr_t (*thread_state)(void);
	uintptr_t code_type;
	struct addresses module, loop; /* `loop` lacks what the compiler moved away as cold. */
	struct addresses wallprof, greenlet;
} interpreter;

/* Tells whether the module that was taken up has not been unloaded since. */
bool interpreter_is_loaded(void);
