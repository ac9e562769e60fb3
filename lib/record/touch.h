/* Charges first touch to a site. The host does it, and the observer for a host that was killed. */
#pragma once

#include "record/residency.h"

/* Returns how many huge pages were faulted in between two checks of one block. */
uint64_t huge_pages_between(const struct record *record, const struct absent_pages *before,
                            const struct absent_pages *now);
/* Charges the pages of a block that have become resident since its last check. */
void touch_charge(struct record *record, struct record_site *site, struct record_fresh_block *block,
                  const struct absent_pages *now);
