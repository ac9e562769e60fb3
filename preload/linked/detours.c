#include "linked/detours.h"

#include "base/elf_module.h"
#include "base/system.h"

#include <string.h>

enum { NEAR_BYTES = 1 << 30 };

struct detour {
	_Alignas(CACHE_LINE_BYTES) uint8_t way_in[ARCH_WAY_IN_BYTES];
	uint8_t landing[ARCH_LANDING_BYTES], code[PLAN_CODE_BYTES];
};

#define SORT_OP(sort, op, size) op,
static const uint8_t sort_ops[] = {SORTS(SORT_OP)};

static uint32_t next_entry = FIRST_LINKED;

static uint8_t *place_of(const struct link_map *map, const struct plan_entry *entry)
{
	return (uint8_t *)(map->l_addr + entry->address);
}

/* Returns the pages of the segment of code that holds all the entry points as the plan has them. */
static struct plan_range verify(const struct link_map *map, const struct plan *plan)
{
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
		bool holds_all = segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X);
		uintptr_t from = UINTPTR_MAX, to = 0;
		for (const struct plan_entry *entry = plan->entries;
		     holds_all && entry < plan->entries + plan->entry_count; entry++) {
			const uint8_t *const place = place_of(map, entry);
			holds_all = entry->address >= segment->p_vaddr &&
			            entry->address + entry->moved_bytes <=
			                    segment->p_vaddr + segment->p_filesz &&
			            memcmp(place, entry->expected, entry->moved_bytes) == 0;
			from = LESSER(from, (uintptr_t)place);
			to = GREATER(to, (uintptr_t)place + PLAN_JUMP_BYTES);
		}
		if (holds_all)
			return (struct plan_range){from & -system_page_size(),
			                           system_round_up_to_page(to)};
	}
	return (struct plan_range){0};
}

/* The kernel takes a hint if the place is free. None is above the program, where its heap grows. */
static struct detour *map_near(const struct link_map *map, uintptr_t code, size_t size)
{
	for (uintptr_t distance = size; distance < NEAR_BYTES; distance *= 2) {
		for (int is_above = 0; is_above <= (map != elf_program()); is_above++) {
			const uintptr_t hint = is_above ? code + distance : code - distance;
			const long address = sys(mmap, hint, size, PROT_READ | PROT_WRITE,
			                         MAP_PRIVATE | MAP_ANONYMOUS, -1);
			if (address > 0 &&
			    (uintptr_t)address - code + NEAR_BYTES < 2UL * NEAR_BYTES)
				return (struct detour *)address;
			if (address > 0)
				sys(munmap, address, size);
		}
	}
	return NULL;
}

static bool write_moved_code(struct detour *detour, const uint8_t *place,
                             const struct plan_entry *entry)
{
	arch_write_landing(detour->landing);
	memcpy(detour->code, entry->code, entry->code_bytes);
	for (const uint8_t *at = entry->fixups; at < entry->fixups + entry->fixup_count; at++) {
		int32_t displacement;
		memcpy(&displacement, detour->code + *at, sizeof displacement);
		if (__builtin_add_overflow(displacement, place - detour->code, &displacement))
			return false;
		memcpy(detour->code + *at, &displacement, sizeof displacement);
	}
	return true;
}

const char *detours_apply(const struct link_map *map, const struct plan *plan, uint8_t owner,
                          const stand_in stand_ins[SORT_COUNT])
{
	if (!ARCH_X86)
		return "wallprof routes them only on x86-64";
	if (next_entry + plan->entry_count > ENTRY_LIMIT)
		return "too many entry points have been routed already";
	for (uint32_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].fakes_call && system_has_shadow_stack())
			return "an entry point starts with a call, which a shadow stack keeps in "
			       "place";
	const struct plan_range pages = verify(map, plan);
	if (!pages.to)
		return "its code is not what its file holds, as under a debugger";
	const size_t size = system_round_up_to_page(plan->entry_count * sizeof(struct detour));
	struct detour *const detours = map_near(map, pages.from, size);
	if (!detours)
		return "there is no free address near its code";
	bool is_ready = true;
	for (uint32_t i = 0; i < plan->entry_count; i++) {
		const struct plan_entry *entry = &plan->entries[i];
		arch_write_way_in(detours[i].way_in, next_entry + i,
		                  (uintptr_t)stand_ins[entry->sort]);
		is_ready &= write_moved_code(&detours[i], place_of(map, entry), entry);
	}
	/* The pages stay executable, since they may hold other code that is running. */
	if (!is_ready || sys(mprotect, detours, size, PROT_READ | PROT_EXEC) < 0 ||
	    sys(mprotect, pages.from, pages.to - pages.from, PROT_READ | PROT_WRITE | PROT_EXEC) <
	            0) {
		sys(munmap, detours, size);
		return "the process may not change its code";
	}
	for (uint32_t i = 0; i < plan->entry_count; i++, next_entry++) {
		const struct plan_entry *entry = &plan->entries[i];
		real_allocator.functions[next_entry] = (entry_function)(void *)detours[i].landing;
		real_allocator.sorts[next_entry] = entry->sort;
		real_allocator.owners[next_entry] = owner;
		entry_ops[next_entry] = sort_ops[entry->sort];
		arch_write_jump(place_of(map, entry), detours[i].way_in);
	}
	sys(mprotect, pages.from, pages.to - pages.from, PROT_READ | PROT_EXEC);
	return NULL;
}
