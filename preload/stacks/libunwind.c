/* libunwind is ten times as fast as libgcc's unwinder. But left to itself it takes the loader's
 * lock, keeps a pipe open, maps 256 KiB a thread, guesses at frames that have no table, and trusts
 * its cache after dlclose.
 *
 * So one thread at a time uses it, its imports are pointed at the stubs below, and it is dropped
 * for good at the first unknown frame or unloaded module. */
#include "stacks/unwinders.h"

#include "base/elf_patch.h"
#include "base/lock.h"
#include "base/system.h"
#include "store/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#define LIBUNWIND "libunwind.so.8"

static struct {
	int (*backtrace)(void **, int);
	void *(*tls_get_addr)(void *);
	struct lock lock;
	const void *user; /* This is the thread pointer of the thread that is inside. */
	bool used_by_host;
	void *escape[5];
	_Alignas(CACHE_LINE_BYTES) char tls[256];
} library;

/* The stubs forward any call that is not on wallprof's behalf. */
static bool is_ours(void)
{
	const bool ours = library.user == __builtin_thread_pointer();
	if (!ours)
		library.used_by_host = true;
	return ours;
}

/* libunwind's argument starts with the address that it is looking for. */
static int find_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
	if (!is_ours())
		return __real_dl_iterate_phdr(visit, argument);
	void *const address = *(void **)argument;
	const struct link_map *map = modules_map_of(address);
	uint64_t offset;
	size_t count = 0;
	struct dl_phdr_info module = {0};
	/* Locating the module makes sure that its unloading will be noticed. */
	if (map && libgcc_has_table(address) &&
	    (map->l_ld == _DYNAMIC || modules_locate(address, &offset)))
		module.dlpi_phdr = elf_segments(map, &count);
	if (!count)
		__builtin_longjmp(library.escape, 1);
	module.dlpi_addr = map->l_addr;
	module.dlpi_name = map->l_name;
	module.dlpi_phnum = (ElfW(Half))count;
	return visit(&module, sizeof module, argument);
}

/* All threads share one block, and with it one cache. */
static void *shared_tls(uintptr_t module_and_offset[2])
{
	const uintptr_t offset = module_and_offset[1];
	return is_ours() && offset < sizeof library.tls / 2
	               ? library.tls + offset
	               : library.tls_get_addr(module_and_offset);
}

static long fake_syscall(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_write)
		return 1;
	return number == SYS_rt_sigprocmask ? 0 : real_libc.syscall(number, a, b, c, d, e, 0);
}

static long fake_mincore(char *resident)
{
	*resident = 1;
	return 0;
}

/* Every frame has a table, so every address is as sound as for an exception. The calls with which
 * libunwind tests addresses and blocks signals therefore just report success.
 * X(name, real function, result) */
#define FAKED_CALLS(X)                                                                             \
	X(pipe2, pipe2, 0)                                                                         \
	X(read, read, 1)                                                                           \
	X(write, write, 1)                                                                         \
	X(close, close, 0)                                                                         \
	X(open, open, -1)                                                                          \
	X(msync, msync, 0)                                                                         \
	X(mincore, mincore, fake_mincore((char *)c))                                               \
	X(sigprocmask, sigprocmask, 0)                                                             \
	X(pthread_setspecific, pthread_setspecific, 0)                                             \
	X(syscall, real_libc.syscall, fake_syscall(a, b, c, d, e, f))

#define DEFINE_STUB(name, real, result)                                                            \
	static long stub_##name(long a, long b, long c, long d, long e, long f)                    \
	{                                                                                          \
		void *volatile function = (void *)(real);                                          \
		return is_ours() ? (result)                                                        \
		                 : ((__typeof__(stub_##name) *)function)(a, b, c, d, e, f);        \
	}
FAKED_CALLS(DEFINE_STUB)

static void redirect(const struct elf_import *import, void *failed)
{
#define STUB_ROW(name, real, result) {#name, stub_##name},
	static const struct {
		const char *name;
		void *function;
	} stubs[] = {{"dl_iterate_phdr", find_module},
	             {"__tls_get_addr", shared_tls},
	             FAKED_CALLS(STUB_ROW)};
	for (size_t i = 0; i < COUNT_OF(stubs); i++)
		if (strcmp(import->name, stubs[i].name) == 0 &&
		    !elf_patch(import->module->map, import->slot, (uintptr_t)stubs[i].function))
			*(bool *)failed = true;
}

const char *libunwind_load(void)
{
	if (!ARCH_X86)
		return "it is contained only on x86-64";
	if (elf_definer(elf_program(), "unw_backtrace"))
		return "the program uses it itself";
	void *handle = dlopen(LIBUNWIND, RTLD_LAZY | RTLD_LOCAL);
	struct link_map *map;
	if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
		/* The host must find no error pending. The second call frees the message. */
		(void)dlerror(), (void)dlerror();
		return LIBUNWIND " is not installed";
	}
	library.tls_get_addr = (void *(*)(void *))elf_resolve(elf_program(), "__tls_get_addr");
	library.backtrace = (int (*)(void **, int))elf_find(map, "unw_backtrace");
	bool failed = !library.tls_get_addr || !library.backtrace;
	elf_each_import(map, redirect, &failed);
	/* A plugin that brings its own liblzma must not get the one that came with libunwind. */
	for (const struct link_map *added = map; added; added = added->l_next)
		failed |= !elf_hide_name(added);
	return failed ? "it could not be contained" : NULL;
}

NOINLINE static int walk_or_escape(void **addresses)
{
	if (__builtin_setjmp(library.escape))
		return -1;
	const int count = library.backtrace(addresses, WALK_DEPTH);
	compiler_barrier(); /* A tail call would give up the frame that the escape returns to. */
	return count;
}

static const char *reason_to_stop(void)
{
	if (modules_unloads())
		return "a module was unloaded";
	if (library.used_by_host)
		return "the program uses it itself";
	return system_allows(SYS_mmap) && system_allows(SYS_munmap)
	               ? NULL
	               : "a seccomp filter forbids mmap";
}

/* Once there is a reason to stop, the lock is never released. */
uint32_t libunwind_walk(void **addresses, const char **reason)
{
	if (!lock_try(&library.lock))
		return 0;
	*reason = reason_to_stop();
	if (*reason)
		return 0;
	library.user = __builtin_thread_pointer();
	errno = 0; /* libunwind retries a call that succeeded while errno says EINTR. */
	const int count = walk_or_escape(addresses);
	library.user = NULL;
	if (count < 0) {
		*reason = "a frame has no unwind table";
		return 0;
	}
	lock_release(&library.lock);
	return (uint32_t)count;
}
