/* wallprof links a private copy of libgcc's unwinder. No JIT registers tables with that copy, so it
 * takes no lock, and it stops at the first frame that no module describes. */
#include "stacks/unwinders.h"

#include "base/elf_module.h"

#include <dlfcn.h>
#include <unwind.h>

const void *_Unwind_Find_FDE(void *instruction, void *bases[3]);

bool libgcc_has_table(void *instruction)
{
	void *bases[3];
	return _Unwind_Find_FDE(instruction, bases);
}

/* Before gcc 12, libgcc finds a module with dl_iterate_phdr, which takes the loader's lock. The
 * linker sends that call here. libgcc's data starts with the address that it is looking for, and a
 * short `size` keeps it from using a cache that the lock would have guarded. */
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data);
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
	struct dl_find_object found;
	if (_dl_find_object(*(void **)data, &found) != 0)
		return 0;
	size_t count;
	const struct link_map *map = found.dlfo_link_map;
	struct dl_phdr_info info = {.dlpi_addr = map->l_addr,
	                            .dlpi_name = map->l_name,
	                            .dlpi_phdr = elf_segments(map, &count)};
	info.dlpi_phnum = (ElfW(Half))count;
	return visit(&info, offsetof(struct dl_phdr_info, dlpi_adds), data);
}

struct visitor {
	bool (*visit)(void *address, void *context);
	void *context;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *data)
{
	const struct visitor *const visitor = data;
	int was_interrupted = 0;
	const uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
	/* Readers subtract 1 from every address, as they must from a return address. */
	void *const shifted = (void *)(address && was_interrupted ? address + 1 : address);
	return visitor->visit(shifted, visitor->context) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void libgcc_each_frame(bool (*visit)(void *address, void *context), void *context)
{
	_Unwind_Backtrace(visit_frame, &(struct visitor){visit, context});
}

struct walk {
	void **addresses;
	uint32_t count;
};

static bool take_frame(void *address, void *context)
{
	struct walk *const walk = context;
	if (address)
		walk->addresses[walk->count++] = address;
	return walk->count < WALK_DEPTH;
}

uint32_t libgcc_walk(void **addresses)
{
	struct walk walk = {.addresses = addresses};
	libgcc_each_frame(take_frame, &walk);
	return walk.count;
}
