#include "runtime/memory.h"

#include "alloc/first_touch.h"
#include "alloc/heap.h"
#include "alloc/pinning.h"
#include "alloc/real_allocator.h"
#include "alloc/regions.h"
#include "base/config.h"
#include "base/elf_module.h"
#include "base/pages.h"
#include "base/system.h"
#include "log/text.h"
#include "record/census.h"
#include "store/store.h"

#include <dlfcn.h>
#include <string.h>

static bool is_wanted, knows_residency;
static struct record_region large_data[RECORD_LARGE_DATA];

/* In the list of mappings, large static data looks like memory that the program mapped. A library's
 * data lies between its dynamic section and its end. */
static void find_large_data(void)
{
	size_t count = 0;
	for (const struct link_map *map = elf_program()->l_next; map; map = map->l_next) {
		struct dl_find_object found;
		if (_dl_find_object(map->l_ld, &found) != 0)
			continue;
		const uint64_t from = (uintptr_t)map->l_ld;
		const uint64_t to = system_round_up_to_page((uintptr_t)found.dlfo_map_end);
		if (to - from > USUAL_LIBRARY_DATA && count < RECORD_LARGE_DATA)
			large_data[count++] = (struct record_region){from, to};
	}
}

void memory_init(void)
{
	is_wanted = config.stacks != STACKS_OFF && !real_allocator.is_bypassed;
	knows_residency = is_wanted && pages_init();
	if (!knows_residency || config.is_injected)
		return;
	regions_init();
	find_large_data();
}

struct inherited_memory memory_before_new_record(void)
{
	const struct record_heap *heap = &record->heap;
	return (struct inherited_memory){.live = heap->inherited + heap->live.sum,
	                                 .live_mapped = heap->inherited_mapped + heap->live_mapped};
}

void memory_begin_record(struct inherited_memory inherited)
{
	const uint64_t own_span = UINT64_C(32) << 30;
	record->heap.inherited = inherited.live;
	record->heap.inherited_mapped = inherited.live_mapped;
	record->touch.is_measured = knows_residency;
	record->memory = (struct record_memory){.own_from = system_own_address() - own_span,
	                                        .own_to = (uintptr_t)record + RECORD_BYTES,
	                                        .regions_are_arenas = real_allocator.is_glibc,
	                                        .is_measured = knows_residency};
	memcpy(record->memory.large_data, large_data, sizeof large_data);
	first_touch_after_fork();
	regions_after_fork();
}

void memory_forget_blocks(struct thread *thread)
{
	struct block blocks[64];
	record->touch.is_measured = knows_residency;
	for (size_t cursor = 0, count = 1; count && live_blocks_lock();) {
		count = live_blocks_copy(&cursor, blocks, COUNT_OF(blocks));
		live_blocks_unlock();
		for (size_t i = 0; i < count; i++) {
			heap_remove_block(blocks[i].address, clock_now(), &blocks[i]);
			first_touch_end(thread, &blocks[i]);
		}
	}
}

struct status {
	uint64_t peak_bytes, rss_bytes, file_bytes;
};

static void take_status_line(const char *line, void *context)
{
	struct status *status = context;
	const char *digits = line + strcspn(line, "0123456789");
	const uint64_t bytes = parse_digits(&digits) * 1024;
	if (strstr(line, "VmHWM:") == line)
		status->peak_bytes = bytes;
	else if (strstr(line, "VmRSS:") == line)
		status->rss_bytes = bytes;
	else if (strstr(line, "RssFile:") == line || strstr(line, "RssShmem:") == line)
		status->file_bytes += bytes;
}

static void take_census(const struct residency *residency, const struct status *status)
{
	struct record_view view = record_view(record, RECORD_BYTES);
	struct census census = {.view = &view, .residency = residency};
	system_read_lines("/proc/thread-self/maps", census_add_mapping, &census);
	STORE_EACH (const struct record_fresh_block, block, record->touch.blocks, next)
		if (block->serial)
			census_add_fresh_block(&census, block, block->absent.count);
	if (census.files)
		record->memory.end = census_end(&census, status->rss_bytes, status->file_bytes);
}

void memory_measure(void)
{
	uint8_t vector[RESIDENCY_PAGES];
	const struct residency residency = pages_residency(vector);
	struct status status = {0};
	system_read_lines("/proc/thread-self/status", take_status_line, &status);
	record->peak_rss_bytes = GREATER(record->peak_rss_bytes, status.peak_bytes);
	if (!knows_residency || !system_allows(SYS_mincore)) {
		if (is_wanted && record->state != RECORD_RUNNING)
			store_warning(PROBLEM_SANDBOX,
			              "first touch and the parts of RSS were not measured: a "
			              "sandbox withholds mincore()");
		return;
	}
	/* A signal handler that ends the process may have interrupted a change to the heap's table.
	 */
	if (self.busy)
		return;
	thread_resume();
	first_touch_settle(vector);
	record->touch.is_settled = true;
	take_census(&residency, &status);
	pinning_measure(&residency);
	thread_leave();
}
