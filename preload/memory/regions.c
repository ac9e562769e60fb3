#include "memory/regions.h"

#include "base/elf_module.h"
#include "base/lock.h"
#include "base/system.h"
#include "memory/ranges.h"
#include "store/store.h"

static struct {
	struct lock lock;
	struct ranges ranges;
	record_offset unused;
} regions;

static record_offset publish(struct range range)
{
	if (!record)
		return 0;
	struct record_region *region = OBJECT_AT(struct record_region, regions.unused);
	if (region)
		regions.unused = region->next_unused;
	else if ((region = store_take(sizeof *region)))
		store_push(&record->memory.regions, region, &region->next);
	else
		return 0;
	region->from = range.from;
	region->to = range.to;
	__atomic_store_n(&region->owner, range.kind, __ATOMIC_RELEASE);
	return offset_of(region);
}

static void add(uintptr_t from, uintptr_t to, uint32_t owner)
{
	struct range range = {.from = from, .to = to, .kind = owner};
	if (from >= to || owner == REGION_UNUSED)
		return;
	range.object = publish(range);
	ranges_add(&regions.ranges, range);
}

static void remove_range(struct range *range)
{
	struct record_region *const region = OBJECT_AT(struct record_region, range->object);
	if (region) {
		region->owner = REGION_UNUSED;
		region->next_unused = regions.unused;
		regions.unused = range->object;
	}
	ranges_remove(&regions.ranges, range);
}

/* Neighbours of one owner are joined, so that a census makes few system calls. */
bool regions_set(uintptr_t from, uintptr_t to, enum region_owner owner)
{
	bool had_owner = false;
	if (!lock_take(&regions.lock))
		return false;
	for (struct range *found; (found = ranges_find(&regions.ranges, from, to));) {
		const struct range old = *found;
		had_owner = true;
		remove_range(found);
		add(old.from, from, old.kind);
		add(to, old.to, old.kind);
	}
	for (int side = 0; side < 2 && (owner == REGION_ALLOCATOR || owner == REGION_POOLS);
	     side++) {
		const uintptr_t edge = side ? to : from - 1;
		struct range *const neighbour = ranges_find(&regions.ranges, edge, edge + 1);
		if (!neighbour || neighbour->kind != owner)
			continue;
		from = LESSER(from, neighbour->from);
		to = GREATER(to, neighbour->to);
		remove_range(neighbour);
	}
	add(from, to, owner);
	lock_release(&regions.lock);
	return had_owner;
}

enum region_owner regions_owner(uintptr_t address)
{
	if (!lock_take(&regions.lock))
		return REGION_ALLOCATOR;
	const struct range *const range = ranges_find(&regions.ranges, address, address + 1);
	const enum region_owner owner = range ? range->kind : REGION_UNUSED;
	lock_release(&regions.lock);
	return owner;
}

bool regions_hold(uintptr_t address)
{
	return regions_owner(address) != REGION_UNUSED;
}

void regions_note_static_data(void)
{
	enum { LARGE_BYTES = 256 << 10 };
	for (const struct link_map *map = elf_program(); map; map = map->l_next) {
		size_t count;
		for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
			const uintptr_t start = map->l_addr + segment->p_vaddr;
			if (segment->p_type == PT_LOAD &&
			    segment->p_memsz > segment->p_filesz + LARGE_BYTES)
				regions_set(system_round_up_to_page(start + segment->p_filesz),
				            system_round_up_to_page(start + segment->p_memsz),
				            REGION_STATIC);
		}
	}
}

/* Another thread of the parent may have been changing the table. */
void regions_after_fork(void)
{
	if (regions.lock.held)
		regions.ranges = (struct ranges){0};
	lock_release(&regions.lock);
	regions.unused = 0;
	for (size_t i = 0; i < regions.ranges.count; i++)
		regions.ranges.items[i].object = publish(regions.ranges.items[i]);
}
