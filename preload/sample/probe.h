/* The probe times one call between two fenced readings of the clock. The empty probe times a call
 * that does nothing, and its reading is subtracted from every sample. */
#pragma once

#include "base/arch.h"

uint64_t probe_call(entry_function function, const word *arguments, word *result);
uint64_t probe_empty(void);
