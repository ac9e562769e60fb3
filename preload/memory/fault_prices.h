/* Keeps the mean prices of a small and of a huge page fault, by timing some of wallprof's own. */
#pragma once

#include <stdint.h>

/* Times faults if that is due, now that about so many more pages have been touched. */
void fault_prices_update(double more_pages, double more_huge);
/* Returns the clock ticks that all timings have taken. */
uint64_t fault_prices_spent(void);
void fault_prices_after_fork(void);
