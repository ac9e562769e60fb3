#include "runtime/memory.h"

#include "alloc/first_touch.h"
#include "alloc/glibc_chunks.h"
#include "alloc/heap.h"
#include "alloc/heap_top.h"
#include "alloc/pinning.h"
#include "alloc/real_allocator.h"
#include "base/config.h"
#include "base/elf_module.h"
#include "base/pages.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "mappings/call.h"
#include "mappings/mappings.h"
#include "memory/extents.h"
#include "memory/fault_prices.h"
#include "memory/regions.h"
#include "memory/rss.h"
#include "stacks/sites.h"
#include "store/store.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/single_threaded.h>

static bool is_wanted, knows_residency;
static uintptr_t first_break;
static struct record_limit first_limit;

static void read_own_limit(void *limit)
{
	char cgroups[PROCESS_FILE_BYTES];
	*(struct record_limit *)limit = read_limit(&own_files, read_cgroups(&own_files, cgroups));
}

static bool is_mapped(uintptr_t page)
{
	return sys(mincore, page, 1, &(uint8_t){0}) == 0;
}

static uintptr_t end_of_program(void)
{
	struct dl_find_object found;
	return _dl_find_object(elf_program()->l_ld, &found) == 0 ? (uintptr_t)found.dlfo_map_end
	                                                         : UINTPTR_MAX / 2;
}

/* An allocator may have moved the break before wallprof started. The heap goes down from there to
 * a gap, or to the program's own data. */
static uintptr_t find_first_break(void)
{
	const uintptr_t page = system_page_size();
	uintptr_t high = (uintptr_t)real_libc.sbrk(0) & -page;
	uintptr_t low = LESSER(system_round_up_to_page(end_of_program()), high);
	for (uintptr_t probe = high - page; low < high; probe = (low + (high - low) / 2) & -page) {
		if (!is_mapped(probe))
			low = probe + page;
		else
			high = probe;
	}
	return high;
}

void memory_init(void)
{
	is_wanted = config.stacks != STACKS_OFF;
	knows_residency = is_wanted && pages_init();
	system_forbidden.by_number[SYS_mincore] |= !knows_residency;
	first_break = find_first_break();
	side_stack_run(read_own_limit, &first_limit, JOB_BRIEF);
}

void memory_begin_record(void)
{
	record->touch.is_measured = knows_residency;
	record->memory =
	        (struct record_memory){.brk_from = first_break,
	                               .limit = first_limit,
	                               .first_limit = first_limit,
	                               .is_measured = knows_residency && !config.is_injected};
	fault_prices_after_fork();
	regions_after_fork();
	heap_top_after_fork();
	rss_begin_record(is_wanted);
}

void memory_before_fork(void)
{
	struct call call;
	if (!begin_call(&call))
		return;
	HOLD_FLOATS;
	extent_check_latest(call.thread);
	end_call(&call, false);
}

/* The parent's record may have moved on since the fork, but not far. Its table of extents is given
 * up if another thread was changing it. */
struct inherited_memory memory_before_new_record(void)
{
	const struct record_heap *heap = &record->heap;
	struct inherited_memory memory = {.live = heap->inherited + heap->live.sum,
	                                  .mapped_blocks = heap->mapped_blocks,
	                                  .extents = extents_after_fork()};
	memcpy(memory.resident, heap->resident, sizeof memory.resident);
	if (!live_blocks_after_fork())
		memory.extents = (struct ranges){0};
	return memory;
}

/* Smaller extents would make each fork slow, and matter little. */
static void inherit_extent(struct thread *thread, const struct range *range)
{
	enum { LEAST_BYTES = 4 << 20 };
	if (range->to - range->from < LEAST_BYTES || range->kind == SITE_STACK ||
	    regions_owner(range->from) == REGION_FILE)
		return;
	struct record_site *const site = sites_of_parent(thread, range->kind);
	struct block block = {.address = range->block,
	                      .site = site,
	                      .size = range->to - range->block,
	                      .chance = range->chance,
	                      .born = clock_now(),
	                      .is_mapped = range->is_mapped};
	if (site && range->block)
		first_touch_begin(thread, &block, 0, false, false);
	else if (site)
		mapping_inherit(thread,
		                (struct mapping_sample){.site = site, .chance = range->chance},
		                range->from, range->to);
}

void memory_inherit(struct thread *thread, struct inherited_memory *memory)
{
	record->heap.inherited = memory->live;
	record->heap.mapped_blocks = memory->mapped_blocks;
	memcpy(record->heap.resident, memory->resident, sizeof memory->resident);
	record->memory.forked_bytes = system_most_rss_bytes();
	for (size_t i = 0; i < memory->extents.count; i++)
		inherit_extent(thread, &memory->extents.items[i]);
	ranges_free(&memory->extents);
}

void memory_forget_blocks(struct thread *thread)
{
	struct block blocks[64];
	record->touch.is_measured = knows_residency;
	for (size_t cursor = 0, count = 1; count && live_blocks_lock();) {
		count = live_blocks_copy(&cursor, blocks, COUNT_OF(blocks));
		live_blocks_unlock();
		for (size_t i = 0; i < count; i++)
			heap_remove_block(thread, blocks[i].address, clock_now(), &blocks[i],
			                  &(struct record_extent){0});
	}
	mapping_forget(thread, 0, UINTPTR_MAX);
}

void memory_measure(void)
{
	enum { LIMIT_MATTERS_FROM_BYTES = 16 << 20 };
	uint8_t vector[RESIDENCY_PAGES];
	/* A signal handler that ends the process may have interrupted a change to the heap's table.
	 */
	if (knows_residency && system_allows(SYS_mincore) && !self.busy) {
		const struct residency residency = pages_residency(vector);
		thread_resume();
		/* Another thread could unload a module meanwhile. */
		if (__libc_single_threaded)
			regions_note_static_data();
		rss_measure_thoroughly(vector);
		record->touch.is_settled = true;
		if (!real_allocator.is_bypassed)
			pinning_measure(&residency);
		thread_leave();
	} else {
		record->peak_rss_bytes = GREATER(record->peak_rss_bytes, read_rss(&own_files).peak);
	}
	if (first_limit.bytes && record->peak_rss_bytes >= LIMIT_MATTERS_FROM_BYTES)
		read_own_limit(&record->memory.limit);
	if (is_wanted && record->state != RECORD_RUNNING &&
	    (!knows_residency || !system_allows(SYS_mincore)))
		store_warning(PROBLEM_SANDBOX,
		              "first touch and the parts of RSS were not measured: a "
		              "sandbox withholds mincore()");
}
