/* The kernel, as the preload uses it: errno is kept, no call is a cancellation point, and none is
 * made that a seccomp filter is known to forbid. docs/safety.md lists the calls. */
#pragma once

#include "base/arch.h"
#include "log/writer.h"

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
