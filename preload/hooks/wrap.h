/* WALLPROF_WRAP: functions that are called through the dynamic linker become scopes. */
#pragma once

#include "state/names.h"

struct wrapped {
	void *target; /* arch.S expects this first, and a size of 32 */
	const struct name *name;
	uint64_t limit_us;
	uint64_t unused;
};

extern HIDDEN struct wrapped wrapped_functions[ARCH_WRAP_FUNCTIONS];
extern HIDDEN uint32_t wrap_vector_components;
extern HIDDEN const char wrap_thunks[], wrap_stubs[];

/* Lists the patterns in a new record. */
void wrap_record(void);
/* Turns the imports of modules not yet seen. Call it only from a constructor's context. */
void wrap_new_modules(void);
