#include "alloc/regions.h"

#include "alloc/glibc_chunks.h"
#include "alloc/real_allocator.h"
#include "base/elf_patch.h"
#include "base/lock.h"
#include "base/system.h"
#include "state/thread.h"
#include "store/store.h"

#include <string.h>
#include <sys/mman.h>

/* The record has a copy. A child of fork starts from this one, since its parent's goes on changing.
 */
static struct {
	struct lock lock;
	uint32_t count;
	struct record_region list[RECORD_REGIONS];
} regions;

static __typeof__(mmap) *real_mmap;
static __typeof__(munmap) *real_munmap;

static void publish(void)
{
	struct record_memory *const memory = &record->memory;
	if (!memory->regions && regions.count)
		memory->regions = offset_of(store_take(sizeof regions.list));
	if (!memory->regions)
		return;
	memcpy(object_at(memory->regions), regions.list, regions.count * sizeof *regions.list);
	memory->region_count = regions.count;
}

/* A range that finds no room is left out, and then counts as the program's. */
static void append(uint64_t from, uint64_t to)
{
	if (from < to && regions.count < RECORD_REGIONS)
		regions.list[regions.count++] = (struct record_region){from, to};
}

/* The ranges that touch the given one are taken out, and what should remain is put back. */
static void change(uint64_t from, uint64_t to, bool is_mapped)
{
	if (!lock_take(&regions.lock))
		return;
	struct record_region whole = {from, to};
	for (uint32_t i = regions.count; i--;) {
		const struct record_region other = regions.list[i];
		if (other.to < from || other.from > to)
			continue;
		whole.from = LESSER(whole.from, other.from);
		whole.to = GREATER(whole.to, other.to);
		regions.list[i] = regions.list[--regions.count];
	}
	append(whole.from, is_mapped ? whole.to : from);
	if (!is_mapped)
		append(to, whole.to);
	publish();
	lock_release(&regions.lock);
}

static void note_mapping(const void *address, size_t size, bool is_mapped)
{
	const uintptr_t was_busy = self.busy;
	if (!fork_page.owns_state)
		return;
	thread_resume();
	change((uintptr_t)address, system_round_up_to_page((uintptr_t)address + size), is_mapped);
	self.busy = was_busy;
}

static void *noting_mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *const address = real_mmap(hint, size, protection, flags, fd, offset);
	if (address != MAP_FAILED)
		note_mapping(address, size, true);
	return address;
}

static int noting_munmap(void *address, size_t size)
{
	note_mapping(address, size, false);
	return real_munmap(address, size);
}

static void route_import(const struct elf_import *import, void *unused)
{
	(void)unused;
	if (strcmp(import->name, "mmap") == 0 || strcmp(import->name, "mmap64") == 0)
		elf_patch(real_allocator.map, import->slot, (uintptr_t)noting_mmap);
	else if (strcmp(import->name, "munmap") == 0)
		elf_patch(real_allocator.map, import->slot, (uintptr_t)noting_munmap);
}

void regions_init(void)
{
	if (real_allocator.is_glibc || real_allocator.is_bypassed)
		return;
	real_mmap = (__typeof__(mmap) *)elf_resolve(elf_program(), "mmap");
	real_munmap = (__typeof__(munmap) *)elf_resolve(elf_program(), "munmap");
	if (real_mmap && real_munmap)
		elf_each_import(real_allocator.map, route_import, NULL);
}

static bool is_known(uint64_t address)
{
	for (uint32_t i = 0; i < regions.count; i++)
		if (address >= regions.list[i].from && address < regions.list[i].to)
			return true;
	return false;
}

void regions_note_block(struct block *block)
{
	const word flags = real_allocator.is_glibc ? ((const word *)block->address)[-1] : 0;
	const word heap = block->address & -(word)THREAD_HEAP_BYTES;
	block->is_mapped = flags & CHUNK_MAPPED;
	if (flags & CHUNK_THREAD_HEAP && !is_known(heap))
		change(heap, heap + THREAD_HEAP_BYTES, true);
}

void regions_after_fork(void)
{
	lock_release(&regions.lock);
	publish();
}
