#include "alloc/heap.h"

#include "memory/extents.h"
#include "memory/rss.h"
#include "store/store.h"

enum { SHORT_LIFE_NS = 100000 };

/* A block without an extent is wholly resident. */
static void weigh_block(const struct block *block, uint64_t missing, double sign, uint64_t now)
{
	const struct record_extent bytes = {.size = block->size,
	                                    .missing = missing,
	                                    .chance = block->chance,
	                                    .is_mapped = block->is_mapped};
	site_levels_weigh(block->site, &bytes, sign, now);
}

static void forget(const struct block *block, uint64_t now, struct record_extent *pages)
{
	struct record_extent *const extent = extent_at(block->extent, block->born);
	weigh_block(block, extent ? extent->missing : 0, -1, now);
	if (extent && pages)
		*pages = *extent;
	if (extent)
		extent_remove(extent);
}

static void count_requests(const struct block *block, struct weighted count, struct weighted bytes)
{
	weighted_add(&block->site->measures[SITE_ALLOCATIONS], count);
	weighted_add(&block->site->measures[SITE_BYTES], bytes);
	struct log_size *const sizes = record->heap.sizes;
	const int bucket = block->size > 1 ? 64 - __builtin_clzll(block->size - 1) : 0;
	if (block->site->kind != SITE_HEAP || bucket >= SIZE_BUCKETS)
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
	block->site->measures[SITE_REGROWN].sum += (double)block->resizes;
	block->resizes = block->resized_bytes = 0;
}

void heap_count_resizes(struct block *block)
{
	if (!live_blocks_lock())
		return;
	count_resizes(block);
	live_blocks_unlock();
}

void heap_add_to_site(struct record_site *site, enum site_measure measure, struct weighted term)
{
	if (!live_blocks_lock())
		return;
	weighted_add(&site->measures[measure], term);
	live_blocks_unlock();
}

void heap_add_block(struct block *block, const struct record_extent *pages, bool is_new)
{
	if (!live_blocks_lock())
		return;
	if (is_new)
		count_requests(block, weighted_of(1, block->chance),
		               weighted_of((double)block->size, block->chance));
	/* A block that is still listed at this address was freed without wallprof's knowing. */
	struct block stale;
	if (live_blocks_remove(block->address, &stale))
		forget(&stale, block->born, NULL);
	block->extent =
	        pages->is_large || pages->absent.count ? extent_add(pages, block->address) : 0;
	if (!live_blocks_add(block))
		store_problem(PROBLEM_HEAP);
	else if (!block->site->inherited)
		weigh_block(block, block->extent ? pages->missing : 0, 1,
		            is_new ? block->born : clock_now());
	live_blocks_unlock();
}

void heap_remove_block(struct thread *thread, word address, uint64_t now, struct block *removed,
                       struct record_extent *pages)
{
	pages->serial = 0;
	if (!live_blocks_lock())
		return;
	const bool is_listed = live_blocks_remove(address, removed);
	if (is_listed && rss_may_be_at_peak((double)removed->size / removed->chance)) {
		/* The block's site and extent still have it, so it is part of the peak. */
		live_blocks_unlock();
		rss_look_for_peak(thread, (double)removed->size / removed->chance);
		if (!live_blocks_lock())
			return;
	}
	if (is_listed) {
		forget(removed, now, pages);
		count_resizes(removed);
		if (removed->born > record->since && clock_ns(now - removed->born) < SHORT_LIFE_NS)
			weigh(&removed->site->measures[SITE_SHORT_LIVED], 1, removed->chance, 1);
	}
	live_blocks_unlock();
}
