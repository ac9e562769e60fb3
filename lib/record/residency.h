/* Counts the pages of a process that are resident, with mincore() or from its pagemap. Only the
 * pagemap tells which pages are common, and it needs a descriptor. */
#pragma once

#include "record/process_files.h"

enum { RESIDENCY_PAGES = 4096 };
/* Counting the pages of a larger range would take too long, so the rest is taken to be absent. */
#define MOST_COUNTED_BYTES (UINT64_C(64) << 30)
enum page_state { PAGE_RESIDENT = 1, PAGE_COMMON = 2, PAGE_FILE = 4 };

struct residency {
	/* Sets each page's byte in `vector` to its enum page_state, or fails. */
	bool (*read)(const struct residency *residency, uint64_t address, size_t pages);
	uint8_t *vector; /* It has RESIDENCY_PAGES bytes. */
	uint64_t page_bytes;
	const struct process_files *files;
	int fd;
	bool is_sampled; /* The process is so large that count_resident() may look at a sample. */
	struct blank_pages *blank; /* If this is set, some resident pages are read too. */
};

/* A sample of resident pages, and how many of them hold nothing but zeros. */
struct blank_pages {
	int fd;
	uint64_t stride, left, sampled, blank;
};

bool read_pagemap(const struct residency *residency, uint64_t address, size_t pages);

/* A huge page takes the place of one page of page-table entries. */
static inline uint64_t pages_per_huge_page(uint64_t page_bytes)
{
	return page_bytes / sizeof(uint64_t);
}

/* The addresses are multiples of the page size. `faults` is left at 0. */
bool find_absent_pages(const struct residency *residency, uint64_t from, uint64_t to,
                       struct absent_pages *absent);
/* A range that is no longer mapped has none. Of a vast one, a sample is counted. */
struct resident_bytes count_resident(const struct residency *residency, uint64_t from, uint64_t to);

static inline uint64_t resident_bytes(const struct residency *residency, uint64_t from, uint64_t to)
{
	const struct resident_bytes bytes = count_resident(residency, from, to);
	return bytes.own + bytes.common;
}
