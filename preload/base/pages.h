/* Asks the kernel which of the host's pages are resident, and times page faults of its own. */
#pragma once

#include "record/residency.h"

/* Call this at the start. Returns false if the kernel will not say which pages are resident. */
bool pages_init(void);
/* The result works in `vector`, which has RESIDENCY_PAGES bytes. */
struct residency pages_residency(uint8_t *vector);
/* These return the ticks that one fault takes now, or 0 if it cannot be timed. Only one thread at a
 * time may call them. */
double pages_time_fault(bool is_thorough);
double pages_time_huge_fault(void);
