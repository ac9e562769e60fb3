#include "symbols/range_index.h"

#include "profile/profile.h"

GArray *index_new(void)
{
	return g_array_new(false, false, sizeof(struct range));
}

static int starts_earlier(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

void index_sort(GArray *index)
{
	g_array_sort(index, starts_earlier);
	uint64_t furthest_end = 0;
	EACH_VALUE (struct range, range, index) {
		furthest_end = MAX(furthest_end, range->end);
		range->furthest_end = furthest_end;
	}
}

struct range *index_find(const GArray *index, uint64_t address)
{
	struct range *ranges = (void *)index->data, *best = NULL;
	guint low = 0, high = index->len;
	while (low < high) {
		const guint middle = low + (high - low) / 2;
		if (ranges[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Ranges may overlap, so the nearest one is not the only one that can hold the address. */
	for (guint i = low; i-- && ranges[i].furthest_end > address;)
		if (address < ranges[i].end && (!best || ranges[i].rank < best->rank))
			best = &ranges[i];
	return best;
}
