/* Counts the pages of a process that are resident. The host asks the kernel with mincore(), and the
 * observer reads the host's pagemap. */
#pragma once

#include "record/record.h"

enum { RESIDENCY_PAGES = 4096 };

struct residency {
	/* Sets each page's byte in `vector` to 1 if it is resident and to 0 if not, or fails. */
	bool (*read)(const struct residency *residency, uint64_t address, size_t pages);
	uint8_t *vector; /* It has RESIDENCY_PAGES bytes. */
	uint64_t page_bytes;
	int fd;
};

/* A huge page takes the place of one page of page-table entries. */
static inline uint64_t pages_per_huge_page(uint64_t page_bytes)
{
	return page_bytes / sizeof(uint64_t);
}

/* The addresses are multiples of the page size. `faults` is left at 0. */
bool find_absent_pages(const struct residency *residency, uint64_t from, uint64_t to,
                       struct absent_pages *absent);
/* A range that is no longer mapped has none. */
uint64_t resident_bytes(const struct residency *residency, uint64_t from, uint64_t to);
