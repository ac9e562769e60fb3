/* The calls that map memory and give it back. glibc's own uses of them do not come through here. */
#include "base/config.h"
#include "base/system.h"
#include "mappings/calls.h"
#include "runtime/process.h"

#include <stdarg.h>

#define CALLER __builtin_return_address(0)

/* An allocator may map memory before wallprof has started, and a thread before it allocates. */
static const struct real_libc *real(void)
{
	if (unlikely(!real_libc.sbrk))
		system_init(config.is_injected);
	if (unlikely(!self.thread) && fork_page.owns_state)
		process_attach_thread();
	return &real_libc;
}

static void *map(const void *caller, void *hint, size_t size, int protection, int flags, int fd,
                 off_t offset)
{
	if (flags & MAP_FIXED)
		before_unmap(caller, (uintptr_t)hint, size);
	void *const address = real()->mmap(hint, size, protection, flags, fd, offset);
	if (address != MAP_FAILED)
		after_map((struct mapping_request){caller, size, protection, flags, fd},
		          (uintptr_t)address);
	return address;
}

EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	return map(CALLER, hint, size, protection, flags, fd, offset);
}

EXPORT void *mmap64(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	return map(CALLER, hint, size, protection, flags, fd, offset);
}

EXPORT int munmap(void *address, size_t size)
{
	before_unmap(CALLER, (uintptr_t)address, size);
	return real()->munmap(address, size);
}

/* After a failure the old mapping is followed again. */
EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	void *const wanted =
	        flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
	va_end(rest);
	const struct ended_mapping ended = before_unmap(CALLER, (uintptr_t)old, old_size);
	void *const address = real()->mremap(old, old_size, size, flags, wanted);
	const bool has_failed = address == MAP_FAILED;
	if (!has_failed || ended.sample.site || ended.was_region)
		after_remap(CALLER, (uintptr_t)(has_failed ? old : address),
		            has_failed ? old_size : size, ended);
	return address;
}

EXPORT int madvise(void *address, size_t size, int advice)
{
	before_advice(CALLER, (uintptr_t)address, size, advice);
	return real()->madvise(address, size, advice);
}

EXPORT void *shmat(int id, const void *hint, int flags)
{
	void *const address = real()->shmat(id, hint, flags);
	if (address != MAP_FAILED)
		after_attach(CALLER, (uintptr_t)address, id);
	return address;
}

EXPORT int shmdt(const void *address)
{
	before_detach((uintptr_t)address);
	return real()->shmdt(address);
}

EXPORT void *sbrk(intptr_t change)
{
	const uintptr_t before = change < 0 ? (uintptr_t)real()->sbrk(0) : 0;
	if (change < 0)
		around_break(CALLER, before, before + (uintptr_t)change);
	void *const old = real()->sbrk(change);
	if (change > 0 && old != MAP_FAILED)
		around_break(CALLER, (uintptr_t)old, (uintptr_t)old + (uintptr_t)change);
	return old;
}

EXPORT int brk(void *end)
{
	const uintptr_t before = (uintptr_t)real()->sbrk(0), after = (uintptr_t)end;
	if (after && after < before)
		around_break(CALLER, before, after);
	const int result = real()->brk(end);
	if (result == 0 && after > before)
		around_break(CALLER, before, after);
	return result;
}
