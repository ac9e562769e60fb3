/* Changes what a site holds, and charges it for first touch. The host does so under the heap's
 * lock, and an observer in its own copy of the record or once the host has ended. */
#pragma once

#include "record/residency.h"

struct level_change {
	struct weighted live, resident;
	bool is_mapped; /* It is outside the allocator's regions. */
};

void levels_change(struct record *record, struct record_site *site, struct level_change change);
/* Returns a site's live bytes at the heap's peak, or its resident bytes at that of RSS. */
struct weighted level_at_peak(const struct record *record, const struct record_site *site,
                              enum span span, enum peak peak);
struct levels levels_of(const struct record_site *site);
/* Returns the history of a site that has none, and so has held nothing for a whole step. */
struct record_history implied_history(const struct record_site *site, uint64_t since);

/* Returns how many of the pages that appeared between two checks are huge ones. */
uint64_t huge_pages_between(uint64_t page_bytes, const struct absent_pages *before,
                            const struct absent_pages *now);
/* Charges the pages that an extent has gained since its last check. */
void extent_charge(struct record *record, struct record_site *site, struct record_extent *extent,
                   const struct absent_pages *now, uint64_t page_bytes);
/* Sets how much of an extent is not resident, and returns the change that this makes. */
struct level_change extent_set_missing(struct record_extent *extent, uint64_t bytes);
