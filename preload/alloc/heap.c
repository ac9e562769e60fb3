#include "alloc/heap.h"

#include "base/clock.h"
#include "record/growth.h"
#include "store/store.h"

#include <string.h>

enum { SHORT_LIFE_NS = 100000 };

/* This is the estimate less one standard error, so that one heavy sample cannot set the peak. */
static double lower_bound(struct weighted bytes)
{
	return bytes.sum - (bytes.variance > 0 ? __builtin_sqrt(bytes.variance) : 0);
}

static void restart_peak(struct record_peak *peak)
{
	peak->bytes = record->heap.live;
	peak->number++;
}

static void change_live_bytes(const struct block *block, double sign, uint64_t now)
{
	struct record_heap *const heap = &record->heap;
	struct record_site *const site = block->site;
	if (heap->window_serial != record->window.serial) {
		heap->window_serial = record->window.serial;
		restart_peak(&heap->peaks[SPAN_WINDOW]);
	}
	for (enum span span = 0; span < SPANS; span++)
		if (site->peaks[span].number != heap->peaks[span].number)
			site->peaks[span] = (struct record_peak){site->measures[SITE_LIVE],
			                                         heap->peaks[span].number};
	struct weighted change = {0};
	weigh(&change, (double)block->size, block->chance, sign);
	growth_catch_up(site, rise_between(record->since, now));
	if (sign < 0)
		growth_note_free(site, rise_between(record->since, block->born), -change.variance);
	if (sign < 0 && block->born < record->window.since)
		site->freed_variance -= change.variance;
	weighted_add(&site->measures[SITE_LIVE], change);
	weigh(&site->measures[SITE_LIVE_BLOCKS], 1, block->chance, sign);
	weighted_add(&heap->live, change);
	heap->live_mapped += block->is_mapped ? change.sum : 0;
	for (enum span span = 0; span < SPANS && sign > 0; span++)
		if (lower_bound(heap->live) > lower_bound(heap->peaks[span].bytes))
			restart_peak(&heap->peaks[span]);
}

static void follow(const struct block *block, uint64_t now)
{
	/* A block that is still listed at this address was freed without wallprof's knowing. */
	struct block stale;
	if (live_blocks_remove(block->address, &stale))
		change_live_bytes(&stale, -1, now);
	if (live_blocks_add(block))
		change_live_bytes(block, 1, now);
	else
		store_problem(PROBLEM_HEAP);
}

static void count_requests(const struct block *block, struct weighted count, struct weighted bytes)
{
	weighted_add(&block->site->measures[SITE_ALLOCATIONS], count);
	weighted_add(&block->site->measures[SITE_BYTES], bytes);
	if (!record->heap.sizes)
		record->heap.sizes = offset_of(store_take(SIZE_BUCKETS * sizeof(struct log_size)));
	struct log_size *const sizes = object_at(record->heap.sizes);
	const int bucket = block->size > 1 ? 64 - __builtin_clzll(block->size - 1) : 0;
	if (!sizes || bucket >= SIZE_BUCKETS)
		return;
	sizes[bucket].up_to_bytes = UINT64_C(1) << bucket;
	weighted_add(&sizes[bucket].allocations, count);
	weighted_add(&sizes[bucket].bytes, bytes);
}

static void count_resizes(struct block *block)
{
	if (block->resizes)
		count_requests(block, weighted_of((double)block->resizes, 1),
		               weighted_of((double)block->resized_bytes, 1));
	block->resizes = block->resized_bytes = 0;
}

void heap_count_resizes(struct block *block)
{
	if (!live_blocks_lock())
		return;
	count_resizes(block);
	live_blocks_unlock();
}

void heap_add_time(struct record_site *site, enum op op, enum site_measure measure,
                   struct weighted time)
{
	if (!live_blocks_lock())
		return;
	weighted_add(&site->measures[measure], time);
	site->frees |= op == OP_FREE && site->depth;
	live_blocks_unlock();
}

void heap_add_block(const struct block *block)
{
	if (!live_blocks_lock())
		return;
	count_requests(block, weighted_of(1, block->chance),
	               weighted_of((double)block->size, block->chance));
	follow(block, block->born);
	live_blocks_unlock();
}

void heap_remove_block(word address, uint64_t now, struct block *removed)
{
	if (!live_blocks_lock())
		return;
	if (live_blocks_remove(address, removed)) {
		change_live_bytes(removed, -1, now);
		count_resizes(removed);
		if (removed->born > record->since && clock_ns(now - removed->born) < SHORT_LIFE_NS)
			weigh(&removed->site->measures[SITE_SHORT_LIVED], 1, removed->chance, 1);
	}
	live_blocks_unlock();
}

void heap_restore_block(const struct block *block)
{
	if (!live_blocks_lock())
		return;
	follow(block, clock_now());
	live_blocks_unlock();
}

/* Blocks that are live stay so, since they are part of the next peak. */
void heap_reset(void)
{
	struct record_heap *const heap = &record->heap;
	if (!live_blocks_lock())
		return;
	STORE_EACH (struct record_site, site, heap->sites, next) {
		memset(site->measures, 0, SITE_PEAK * sizeof *site->measures);
		site->epoch = 0;
	}
	if (heap->sizes)
		memset(object_at(heap->sizes), 0, SIZE_BUCKETS * sizeof(struct log_size));
	for (enum span span = 0; span < SPANS; span++)
		restart_peak(&heap->peaks[span]);
	live_blocks_unlock();
}
