/* Shows, in one load, whether the kernel's timer tick has fired. The code says "jiffy" for that
 * tick and its period, since a "tick" here is one step of the processor's clock.
 *
 * The kernel keeps the time in a read-only page of every process, and rewrites it at each jiffy. */
#pragma once

#include "base/arch.h"

extern HIDDEN struct jiffy {
	const volatile uint64_t *word; /* Where none was found, this leads to jiffy_constant. */
	uint64_t ns;
	bool is_found;
} jiffy;
extern HIDDEN const uint64_t jiffy_constant;

/* Call this again when the process may have entered another time namespace. */
void jiffy_find(void);
/* Makes the word a constant. */
void jiffy_forget(void);

INLINE uint64_t jiffy_word(void)
{
	return *jiffy.word;
}
