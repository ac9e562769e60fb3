/* The flag tells the observer that a thread is inside the allocator. Calls that keep it go through
 * a wrapper, so a process that nobody observes pays nothing. */
#pragma once

#include "alloc/real_allocator.h"
#include "record/record.h"

/* Under `wallprof run` this page is also a page of the record. */
extern HIDDEN struct switch_page {
	_Alignas(ARCH_LARGEST_PAGE) struct record_switch entries;
} switch_page;

/* Makes every call keep the flag, or none. */
void flag_route_calls(bool flagged);
/* Lets the observer switch the fast paths. */
void flag_share_switch(void);
/* Takes the switch away from the parent's observer. */
void flag_after_fork(void);

/* Returns the function that a fast path jumps to. */
INLINE entry_function fast_entry(enum entry entry)
{
	return (int)entry < SWITCHED_ENTRIES ? (entry_function)switch_page.entries.call[entry]
	                                     : real_allocator.call[entry];
}
