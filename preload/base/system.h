/* The kernel, as the preload uses it. errno is kept, no call is a cancellation point, and none is
 * made that a seccomp filter is known to forbid. docs/safety.md lists the calls. */
#pragma once

#include "base/arch.h"
#include "record/process_files.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

/* wallprof interposes these functions of libc, and reaches the real ones through this table. */
/* clang-format off */
#define LIBC_FUNCTIONS(X) \
	X(syscall) X(clone) X(pthread_create) X(_Fork) X(daemon) X(_exit) \
	X(execve) X(execvpe) X(fexecve) X(execveat) X(mmap) X(munmap) \
	X(mremap) X(madvise) X(shmat) X(shmdt) X(brk) X(sbrk)
/* clang-format on */
#define LIBC_MEMBER(name) __typeof__(name) *name;
extern HIDDEN struct real_libc {
	LIBC_FUNCTIONS(LIBC_MEMBER)
} real_libc;

/* This comes before all else here. An injected library leaves the host's stderr alone. */
void system_init(bool is_injected);

/* Makes a system call, as in sys(close, fd). Returns the result, or -errno. */
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
	system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long system_call(long number, long a, long b, long c, long d, long e, long f);

enum { SYSTEM_CALLS = 512 };
extern HIDDEN struct forbidden_calls {
	bool by_number[SYSTEM_CALLS];
} system_forbidden;

INLINE bool system_allows(uint32_t number)
{
	return !system_forbidden.by_number[number];
}

/* Forbids all but the calls that end what a thread may have begun, or allows all. */
void system_forbid_calls(bool forbid);

bool system_has_shadow_stack(void);
size_t system_page_size(void);
uintptr_t system_round_up_to_page(uintptr_t size_or_address);
/* wallprof's records lie above this address, and its private memory below. That keeps them apart
 * from the host's mappings. */
uintptr_t system_own_address(void);
/* Returns zeroed private memory, or null. */
void *system_map(size_t size);
void system_unmap(void *address, size_t size);
uint64_t system_mapped_bytes(void);
/* Returns 0 or -errno. A closed pipe or a size limit raises no signal. */
long system_write(long fd, const char *bytes, size_t size);
/* Fails if descriptor 2 is no longer the file that it was at the start. */
long system_write_stderr(const char *bytes, size_t size);

/* These take a descriptor for a moment, which another thread of the host might have expected. */
uint64_t system_rss_bytes(void);
extern HIDDEN const struct process_files own_files;

uint64_t system_clock_ns(clockid_t clock);
/* `who` is as for getrusage(). The sums are 0 if that fails. */
struct record_usage system_usage(int who);
/* Returns the most RSS that the process has had, or an earlier image of it, or 0. */
uint64_t system_most_rss_bytes(void);
/* Returns false if signals cannot be blocked. */
bool system_block_signals(uint64_t *before);
void system_restore_signals(uint64_t before);
