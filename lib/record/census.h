/* A census shares a process's RSS out among its owners. docs/memory.md gives the method.
 *
 * The regions are counted page by page, and the sites' part is what their extents last showed. A
 * thorough census reads the pagemap, and counts the large extents afresh. */
#pragma once

#include "record/residency.h"
#include "record/view.h"

struct census {
	struct record_view *view;
	struct resident_bytes regions[REGION_OWNERS], brk;
	struct resident_bytes all; /* This is all private memory that was counted. */
	uint64_t in_brk;           /* The program itself took this much with brk(). */
	double real_share;         /* This share of the common pages is not the page of zeros. */
	uint64_t blank_bytes, sole_bytes;
	bool is_thorough;
};

struct census census_quick(struct record_view *view, struct residency residency);
/* `residency` is used where the pagemap cannot be opened. Its `read` may be null. */
struct census census_thorough(struct record_view *view, struct residency residency,
                              const struct process_files *files, struct rss_reading reading);
/* Gives the sites what a thorough census has found in their extents. */
void census_update_sites(const struct census *census);
/* Returns the bytes that have an owner. */
uint64_t census_owned_bytes(const struct census *census);
struct record_census census_end(const struct census *census, struct rss_reading reading);
/* Tells whether `split` shows the peak better than `peak` does. */
bool is_better_peak(const struct log_split *split, const struct log_split *peak, bool is_thorough);
