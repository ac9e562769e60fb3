/* The kernel, as the preload uses it: errno is kept, no call is a cancellation point, and none is
 * made that a seccomp filter is known to forbid. docs/safety.md lists the calls. */
#pragma once

#include "arch.h"
#include "record/line.h"

#include <sys/syscall.h>

/* Returns the result, or -errno. */
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
	system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long system_call(long number, long a, long b, long c, long d, long e, long f);

enum { SYSTEM_CALLS = 512 };
extern HIDDEN struct forbidden {
	uint64_t bits[SYSTEM_CALLS / 64];
} system_forbidden;
void system_forbid(uint32_t number);
bool system_allows(uint32_t number);

void system_init(void);
/* Zeroed private memory, or null. */
void *system_map(size_t size);
/* Returns 0 or -errno. A closed pipe or a size limit raises no signal. */
long system_write(long fd, const char *bytes, size_t size);
/* Fails if descriptor 2 is no longer the file that it was at the start. */
long system_write_stderr(const char *bytes, size_t size);
/* Reads the start of a file as a string, which is empty on failure. */
void system_read(const char *path, char *text, size_t size);
uint64_t system_rss_bytes(void);
uint64_t system_clock_ns(clockid_t clock);
/* Returns false if signals cannot be blocked. */
bool system_block_signals(uint64_t *before);
void system_restore_signals(uint64_t before);

/* Prints "wallprof: " and the pieces as one line. */
#define warn(...) warn_pieces((const char *const[]){__VA_ARGS__, NULL})
void warn_pieces(const char *const *pieces);
/* Whatever goes wrong with its files, a process is told once. */
void warn_about_output(const char *what, const char *path, long error, const char *outcome);

/* Guards wallprof's own tables. A wait ends in failure after two seconds, since the holder may have
 * left by longjmp. */
struct lock {
	uint32_t held;
};

bool lock_wait(struct lock *lock);

INLINE bool lock_try(struct lock *lock)
{
	return !__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE);
}

INLINE bool lock_take(struct lock *lock)
{
	return lock_try(lock) || lock_wait(lock);
}

INLINE void lock_release(struct lock *lock)
{
	__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}

/* Reads digits and moves past them. */
uint64_t parse_digits(const char **text);
const char *base_name(const char *path);
/* Copies what fits, and terminates it. */
void copy_text(char *to, size_t size, const char *from);
