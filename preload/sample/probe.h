/* The probe times one call between two fenced readings of the clock. The empty probe times a call
 * that does nothing, and its reading is subtracted from every sample. */
#pragma once

#include "base/arch.h"

struct probed {
	word result;
	bool is_hit; /* A jiffy fired in the call itself, and not in the probe around it. */
};

uint64_t probe_call(entry_function function, const word *arguments, struct probed *call);
/* Does without the fences and the warming, for a call that is no sample. */
uint64_t probe_roughly(entry_function function, const word *arguments, struct probed *call);
uint64_t probe_empty(void);
