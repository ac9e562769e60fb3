#include "record/residency.h"

#include <string.h>

static size_t count_resident(const uint8_t *vector, size_t pages)
{
	const uint64_t low_bits = UINT64_C(0x0101010101010101);
	size_t count = 0, i = 0;
	for (uint64_t eight; i + sizeof eight <= pages; i += sizeof eight) {
		memcpy(&eight, vector + i, sizeof eight);
		/* The product has the sum of the eight bytes in its top one. */
		count += (eight & low_bits) * low_bits >> 56;
	}
	for (; i < pages; i++)
		count += vector[i] & 1;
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
		const size_t missing = piece - count_resident(vector + done, piece);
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

uint64_t resident_bytes(const struct residency *residency, uint64_t from, uint64_t to)
{
	struct absent_pages absent;
	if (from >= to || !find_absent_pages(residency, from, to, &absent))
		return 0;
	return to - from - absent.count * residency->page_bytes;
}
