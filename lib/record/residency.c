#include "record/residency.h"

#include <string.h>

bool read_pagemap(const struct residency *residency, uint64_t address, size_t pages)
{
	enum { EXCLUSIVE_BIT = 56, FILE_BIT = 61, PRESENT_BIT = 63 };
	uint64_t entries[RESIDENCY_PAGES];
	const size_t size = pages * sizeof *entries;
	if (residency->files->read_at(residency->fd, entries, size,
	                              address / residency->page_bytes * sizeof *entries) !=
	    (long)size)
		return false;
	for (size_t i = 0; i < pages; i++) {
		const uint8_t common = entries[i] >> EXCLUSIVE_BIT & 1 ? 0 : PAGE_COMMON;
		const uint8_t file = entries[i] >> FILE_BIT & 1 ? PAGE_FILE : 0;
		residency->vector[i] =
		        entries[i] >> PRESENT_BIT ? PAGE_RESIDENT | common | file : 0;
	}
	return true;
}

static size_t count_in_state(const uint8_t *vector, size_t pages, enum page_state state)
{
	const uint64_t low_bits = UINT64_C(0x0101010101010101);
	size_t count = 0, i = 0;
	for (uint64_t eight; i + sizeof eight <= pages; i += sizeof eight) {
		memcpy(&eight, vector + i, sizeof eight);
		/* The product has the sum of the eight bytes in its top one. */
		count += (eight >> __builtin_ctz(state) & low_bits) * low_bits >> 56;
	}
	for (; i < pages; i++)
		count += (vector[i] & state) != 0;
	return count;
}

/* Returns how many of `pages` come before the next multiple of `unit`, counting from `first`. */
static size_t pages_to_boundary(uint64_t first, uint64_t pages, uint64_t unit)
{
	return LESSER(pages, unit - first % unit);
}

static void add_vector(const struct residency *residency, uint64_t first, size_t pages,
                       struct absent_pages *absent)
{
	const uint64_t huge = pages_per_huge_page(residency->page_bytes);
	const uint8_t *const vector = residency->vector;
	const uint8_t *const lowest = memchr(vector, 0, pages);
	if (!lowest)
		return;
	const uint8_t *const highest = memrchr(vector, 0, pages);
	if (!absent->count)
		absent->from = (first + (uint64_t)(lowest - vector)) * residency->page_bytes;
	absent->to = (first + (uint64_t)(highest - vector) + 1) * residency->page_bytes;
	for (size_t done = 0, piece; done < pages; done += piece) {
		piece = pages_to_boundary(first + done, pages - done, huge);
		const size_t missing = piece - count_in_state(vector + done, piece, PAGE_RESIDENT);
		absent->count += missing;
		absent->huge += missing == huge;
	}
}

bool find_absent_pages(const struct residency *residency, uint64_t from, uint64_t to,
                       struct absent_pages *absent)
{
	const uint64_t end = to / residency->page_bytes;
	*absent = (struct absent_pages){.from = to, .to = to};
	for (uint64_t page = from / residency->page_bytes, pages; page < end; page += pages) {
		pages = pages_to_boundary(page, end - page, RESIDENCY_PAGES);
		if (!residency->read(residency, page * residency->page_bytes, pages))
			return false;
		add_vector(residency, page, pages, absent);
	}
	return true;
}

static void sample_blank_pages(const struct residency *residency, uint64_t address, size_t pages)
{
	static const char zeros[4096];
	struct blank_pages *const sample = residency->blank;
	for (size_t i = 0; i < pages; i++) {
		char bytes[sizeof zeros];
		if (residency->vector[i] != PAGE_RESIDENT || sample->left--)
			continue;
		sample->left = sample->stride;
		if (residency->files->read_at(sample->fd, bytes, sizeof bytes,
		                              address + i * residency->page_bytes) != sizeof bytes)
			continue;
		sample->sampled++;
		sample->blank += memcmp(bytes, zeros, sizeof zeros) == 0;
	}
}

/* A probe's place within its piece moves on, so that it cannot keep step with a heap's layout. */
struct resident_bytes count_resident(const struct residency *residency, uint64_t from, uint64_t to)
{
	enum { EXACT_PAGES = 1 << 20, PROBES_PER_PIECE = 16, PROBE_STEP = 7, MOST_PAGES = 1 << 26 };
	const uint64_t page_bytes = residency->page_bytes,
	               pages = rise_between(from, to) / page_bytes;
	struct resident_bytes sum = {0};
	for (uint64_t done = 0, piece, probe = 0; done < LESSER(pages, MOST_PAGES); done += piece) {
		piece = LESSER(pages - done, RESIDENCY_PAGES);
		const uint64_t weight =
		        (pages > EXACT_PAGES || residency->is_sampled) && piece == RESIDENCY_PAGES
		                ? PROBES_PER_PIECE
		                : 1;
		const uint64_t count = piece / weight;
		const uint64_t address =
		        from + (done + (probe += PROBE_STEP) % weight * count) * page_bytes;
		if (!residency->read(residency, address, count))
			break;
		const uint64_t common = count_in_state(residency->vector, count, PAGE_COMMON);
		sum.own += (count_in_state(residency->vector, count, PAGE_RESIDENT) - common) *
		           weight * page_bytes;
		sum.common += common * weight * page_bytes;
		sum.file +=
		        count_in_state(residency->vector, count, PAGE_FILE) * weight * page_bytes;
		for (uint64_t i = 0; residency->blank && i < weight; i++)
			sample_blank_pages(residency, address, count);
	}
	return sum;
}
