/* A sorted table of address ranges that do not overlap. The caller has a lock for it. */
#pragma once

#include "base/arch.h"

struct range {
	uintptr_t from, to;
	record_offset object;
	/* A child of fork needs these to follow the range in a record of its own. */
	uint32_t kind;
	float chance;
	bool is_mapped;
	word block;
};

struct ranges {
	struct range *items; /* The highest comes first, since the kernel maps downwards. */
	size_t count, capacity;
};

/* Returns one of the ranges that overlap the given one, or null. It holds until the next change. */
struct range *ranges_find(const struct ranges *ranges, uintptr_t from, uintptr_t to);
/* Returns false if there is no memory. */
bool ranges_add(struct ranges *ranges, struct range range);
void ranges_remove(struct ranges *ranges, struct range *range);
void ranges_free(struct ranges *ranges);
