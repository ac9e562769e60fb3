#include "memory/ranges.h"

#include "base/system.h"

#include <string.h>

enum { FIRST_CAPACITY = 1024 };

/* Returns the index of the highest range that starts below `address`, or the count. */
static size_t first_below(const struct ranges *ranges, uintptr_t address)
{
	size_t low = 0, high = ranges->count;
	while (low < high) {
		const size_t middle = (low + high) / 2;
		if (ranges->items[middle].from < address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct range *ranges_find(const struct ranges *ranges, uintptr_t from, uintptr_t to)
{
	const size_t index = first_below(ranges, to);
	return index < ranges->count && ranges->items[index].to > from ? &ranges->items[index]
	                                                               : NULL;
}

static bool grow(struct ranges *ranges)
{
	struct ranges old = *ranges;
	const size_t capacity = GREATER(4 * old.capacity, FIRST_CAPACITY);
	struct range *const items = system_map(capacity * sizeof *items);
	if (!items)
		return false;
	if (old.items)
		memcpy(items, old.items, old.count * sizeof *items);
	*ranges = (struct ranges){items, old.count, capacity};
	ranges_free(&old);
	return true;
}

bool ranges_add(struct ranges *ranges, struct range range)
{
	if (ranges->count == ranges->capacity && !grow(ranges))
		return false;
	const size_t index = first_below(ranges, range.to);
	struct range *const place = &ranges->items[index];
	memmove(place + 1, place, (ranges->count++ - index) * sizeof *place);
	*place = range;
	return true;
}

void ranges_remove(struct ranges *ranges, struct range *range)
{
	memmove(range, range + 1,
	        (size_t)(ranges->items + --ranges->count - range) * sizeof *range);
}

void ranges_free(struct ranges *ranges)
{
	if (ranges->items)
		system_unmap(ranges->items, ranges->capacity * sizeof *ranges->items);
	*ranges = (struct ranges){0};
}
