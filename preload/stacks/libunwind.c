/* libunwind, contained. It is ten times as fast as libgcc's walker, but left to itself it takes the
 * loader's lock, keeps a pipe open, maps 256 KiB a thread, guesses at frames that have no table,
 * and trusts its cache after dlclose.
 *
 * So one thread at a time uses it, its imports are turned to the stand-ins below, and it is dropped
 * for good at the first unknown frame or unloaded module. */
#include "stacks/walker.h"

#include "base/elf_module.h"
#include "base/lock.h"
#include "state/thread.h"
#include "store/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBUNWIND "libunwind.so.8"

static struct {
	int (*backtrace)(void **, int);
	void *(*tls_get_addr)(void *);
	struct lock lock;
	const struct self *user; /* the thread that is inside */
	bool shared;             /* the host has loaded it too, and is calling it */
	void *escape[5];
	_Alignas(64) char tls[256];
} library;

/* The stand-ins forward any call that is not on wallprof's behalf. */
static bool ours(void)
{
	if (library.user != &self)
		library.shared = true;
	return library.user == &self;
}

/* libunwind's argument starts with the address that it is looking for. */
static int find_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
	if (!ours())
		return dl_iterate_phdr(visit, argument);
	void *const address = *(void **)argument;
	struct dl_find_object found;
	uint64_t offset;
	size_t count = 0;
	struct dl_phdr_info module = {0};
	if (_dl_find_object(address, &found) == 0 && walk_has_table(address) &&
	    (found.dlfo_link_map->l_ld == _DYNAMIC || modules_locate(address, &offset)))
		module.dlpi_phdr = dynamic_segments(found.dlfo_link_map, &count);
	if (!count)
		__builtin_longjmp(library.escape, 1);
	module.dlpi_addr = found.dlfo_link_map->l_addr;
	module.dlpi_name = found.dlfo_link_map->l_name;
	module.dlpi_phnum = (ElfW(Half))count;
	return visit(&module, sizeof module, argument);
}

static void *one_tls_block(uintptr_t *index)
{
	return ours() && index[1] < sizeof library.tls / 2 ? library.tls + index[1]
	                                                   : library.tls_get_addr(index);
}

/* Every frame has a table, so every address is as sound as for an exception, and needs no probing.
 */
#define STAND_IN(name, result)                                                                     \
	static long quiet_##name(long a, long b, long c, long d, long e, long f)                   \
	{                                                                                          \
		static void *volatile real = (void *)(name);                                       \
		return ours() ? (result)                                                           \
		              : ((long (*)(long, long, long, long, long, long))real)(a, b, c, d,   \
		                                                                     e, f);        \
	}
STAND_IN(pipe2, 0)
STAND_IN(read, 1)
STAND_IN(write, 1)
STAND_IN(close, 0)
STAND_IN(open, -1)
STAND_IN(msync, 0)
STAND_IN(mincore, (*(char *)c = 1, 0))
STAND_IN(sigprocmask, 0)
STAND_IN(pthread_setspecific, 0)
STAND_IN(syscall, a == SYS_write ? 1 : a == SYS_rt_sigprocmask ? 0 : syscall(a, b, c, d, e, f, 0))

static void redirect(const struct import *import, void *failed)
{
#define QUIET(name)                                                                                \
	{                                                                                          \
#name, quiet_##name                                                                \
	}
	static const struct {
		const char *name;
		void *function;
	} stand_ins[] = {
	        {"dl_iterate_phdr", find_module},
	        {"__tls_get_addr", one_tls_block},
	        QUIET(pipe2),
	        QUIET(read),
	        QUIET(write),
	        QUIET(close),
	        QUIET(open),
	        QUIET(msync),
	        QUIET(mincore),
	        QUIET(sigprocmask),
	        QUIET(pthread_setspecific),
	        QUIET(syscall),
	};
	for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
		if (strcmp(import->name, stand_ins[i].name) == 0 &&
		    !dynamic_patch(import->module->map, import->slot,
		                   (uintptr_t)stand_ins[i].function))
			*(bool *)failed = true;
}

const char *libunwind_load(void)
{
	if (!ARCH_X86)
		return "it is contained only on x86-64";
	if (dynamic_definer(dynamic_first(), "unw_backtrace", NULL, NULL))
		return "the program uses it itself";
	void *handle = dlopen(LIBUNWIND, RTLD_LAZY | RTLD_LOCAL);
	struct link_map *map;
	if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
		/* The second call frees the message. */
		(void)dlerror(), (void)dlerror();
		return LIBUNWIND " is not installed";
	}
	const struct dynamic module = dynamic_open(map);
	void *tls_get_addr = NULL;
	bool failed = !dynamic_definer(dynamic_first(), "__tls_get_addr", NULL, &tls_get_addr);
	library.tls_get_addr = (void *(*)(void *))tls_get_addr;
	library.backtrace = (int (*)(void **, int))dynamic_find(&module, "unw_backtrace");
	dynamic_each_import(&module, redirect, &failed);
	/* A plugin that brings its own liblzma, say, must not get the one that came with libunwind.
	 */
	for (const struct link_map *added = map; added; added = added->l_next)
		failed |= !dynamic_disguise(added);
	return failed || !library.backtrace ? "it could not be contained" : NULL;
}

NOINLINE static int walk_or_escape(void **addresses)
{
	if (__builtin_setjmp(library.escape))
		return -1;
	const int count = library.backtrace(addresses, WALK_DEPTH);
	compiler_barrier(); /* a tail call would give up the frame that the escape returns to */
	return count;
}

int libunwind_walk(void **addresses, const char **reason)
{
	if (!lock_try(&library.lock))
		return 0;
	*reason = modules_unloads() ? "a module was unloaded"
	          : library.shared  ? "the program uses it itself"
	          : !system_allows(SYS_mmap) || !system_allows(SYS_munmap)
	                  ? "a seccomp filter forbids mmap"
	                  : NULL;
	library.user = &self;
	errno = 0; /* it retries a call that succeeded while errno says EINTR */
	const int count = *reason ? -1 : walk_or_escape(addresses);
	library.user = NULL;
	if (count >= 0)
		lock_release(&library.lock); /* else it stays shut */
	else if (!*reason)
		*reason = "a frame has no unwind table";
	return count;
}
