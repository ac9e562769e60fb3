#include "mappings/calls.h"

#include "alloc/real_allocator.h"
#include "base/elf_module.h"
#include "base/system.h"
#include "mappings/call.h"
#include "memory/regions.h"
#include "store/modules.h"
#include "store/store.h"

#include <linux/magic.h>
#include <sys/vfs.h>

/* An allocator's constructor may run before wallprof has found it. */
static bool is_allocators(const void *caller)
{
	/* A linked one also maps memory outside its entry points, as it starts or from a thread. */
	if (real_allocator.last_owner && (arch_stack_pointer() < self.linked_call ||
	                                  real_allocator_maps_from(modules_map_of(caller), caller)))
		return true;
	if (real_allocator.is_glibc)
		return false;
	const struct link_map *const map = modules_map_of(caller);
	return map && (real_allocator.map ? map == real_allocator.map
	                                  : map != elf_program() && elf_find(map, "malloc"));
}

static uintptr_t end_of(uintptr_t address, size_t size)
{
	return system_round_up_to_page(address + size);
}

/* This must not take a jiffy for one between calls, so it is no begin_call(). */
static void set_region(uintptr_t from, uintptr_t to, enum region_owner owner)
{
	const uintptr_t was_busy = self.busy;
	if ((record && !fork_page.owns_state) || was_busy)
		return;
	thread_resume();
	regions_set(from, to, owner);
	self.busy = was_busy;
}

static bool is_in_memory(struct mapping_request request)
{
	struct statfs system;
	return request.flags & MAP_ANONYMOUS ||
	       (sys(fstatfs, request.fd, &system) == 0 && system.f_type == TMPFS_MAGIC);
}

/* The pages of a file can be dropped and read again, so only those written in private have a site.
 */
static struct mapping_sample sample_request(struct thread *thread, struct mapping_request request,
                                            uintptr_t from, uintptr_t to)
{
	const bool is_shared = (request.flags & MAP_TYPE) != MAP_PRIVATE;
	const bool is_of_file =
	        is_shared ? !is_in_memory(request) : !(request.flags & MAP_ANONYMOUS);
	if (is_of_file)
		regions_set(from, to, REGION_FILE);
	if (is_of_file && (is_shared || !(request.protection & PROT_WRITE)))
		return (struct mapping_sample){0};
	struct mapping_sample sample =
	        mapping_sample(thread, is_shared ? SITE_SHARED : SITE_MMAP, to - from);
	sample.is_of_file = is_of_file;
	sample.is_filled = is_shared || request.flags & (MAP_POPULATE | MAP_LOCKED);
	return sample;
}

void after_map(struct mapping_request request, uintptr_t address)
{
	struct call call;
	const uintptr_t end = end_of(address, request.size);
	if (is_allocators(request.caller))
		return set_region(address, end, REGION_ALLOCATOR);
	if (!begin_call_without_census(&call))
		return;
	HOLD_FLOATS;
	mapping_forget(call.thread, address, end);
	const struct mapping_sample sample = sample_request(call.thread, request, address, end);
	mapping_begin(call.thread, sample, address, end, 0);
	take_census_if_due(&call);
	end_call(&call, sample.site);
}

/* A mapping that has grown is followed for certain, so it has no weight to go wrong. */
void after_remap(const void *caller, uintptr_t address, size_t size, struct ended_mapping old)
{
	struct call call;
	const uintptr_t end = end_of(address, size);
	if (is_allocators(caller))
		return set_region(address, end, REGION_ALLOCATOR);
	if (!begin_call_without_census(&call))
		return;
	HOLD_FLOATS;
	struct mapping_sample sample = old.sample;
	mapping_forget(call.thread, address, end);
	if (old.was_region)
		regions_set(address, end, REGION_FILE);
	else if (!sample.site)
		sample = mapping_sample(call.thread, SITE_MMAP, end - address);
	else if (end - address > old.size)
		sample.chance = 1;
	mapping_begin(call.thread, sample, address, end, old.resident);
	take_census_if_due(&call);
	end_call(&call, sample.site && !old.sample.site);
}

struct ended_mapping before_unmap(const void *caller, uintptr_t address, size_t size)
{
	struct call call;
	if (address % system_page_size() || address + size <= address)
		return (struct ended_mapping){0};
	if (is_allocators(caller))
		set_region(address, end_of(address, size), REGION_UNUSED);
	if (is_allocators(caller) || !begin_call(&call))
		return (struct ended_mapping){0};
	HOLD_FLOATS;
	const struct ended_mapping ended = mapping_end(call.thread, address, end_of(address, size));
	end_call(&call, ended.sample.site);
	return ended;
}

void before_advice(const void *caller, uintptr_t address, size_t size, int advice)
{
	struct call call;
	if ((advice != MADV_DONTNEED && advice != MADV_REMOVE) || address % system_page_size() ||
	    address + size <= address || is_allocators(caller) || !begin_call(&call))
		return;
	HOLD_FLOATS;
	end_call(&call, mapping_drop_pages(call.thread, address, end_of(address, size)));
}

void after_attach(const void *caller, uintptr_t address, int id)
{
	struct shmid_ds segment;
	if (fork_page.owns_state && sys(shmctl, id, IPC_STAT, &segment) == 0)
		after_map((struct mapping_request){caller, segment.shm_segsz, PROT_WRITE,
		                                   MAP_SHARED | MAP_ANONYMOUS, -1},
		          address);
}

void before_detach(uintptr_t address)
{
	struct call call;
	if (!begin_call(&call))
		return;
	HOLD_FLOATS;
	end_call(&call, mapping_end(call.thread, address, mapping_end_of(address)).sample.site);
}

void around_break(const void *caller, uintptr_t from, uintptr_t to)
{
	from = system_round_up_to_page(from);
	to = system_round_up_to_page(to);
	if (is_allocators(caller) || from == to)
		return;
	if (to < from)
		before_unmap(caller, to, from - to);
	else
		after_map((struct mapping_request){caller, to - from, PROT_WRITE,
		                                   MAP_PRIVATE | MAP_ANONYMOUS, -1},
		          from);
}
