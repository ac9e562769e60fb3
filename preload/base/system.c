#include "base/system.h"

#include "alloc/real_allocator.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct forbidden system_forbidden;
static struct stat first_stderr;

void system_forbid(uint32_t number)
{
	__atomic_fetch_or(&system_forbidden.bits[number / 64], UINT64_C(1) << number % 64,
	                  __ATOMIC_SEQ_CST);
}

bool system_allows(uint32_t number)
{
	return !(system_forbidden.bits[number / 64] >> number % 64 & 1);
}

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
	if (!system_allows((uint32_t)number))
		return -EPERM;
	const int before = errno;
	long result = next_libc.syscall(number, a, b, c, d, e, f);
	if (result == -1)
		result = -errno;
	errno = before;
	return result;
}

static long describe_stderr(struct stat *status)
{
	return sys(newfstatat, 2, "", status, AT_EMPTY_PATH);
}

void system_init(void)
{
	describe_stderr(&first_stderr);
}

void *system_map(size_t size)
{
	const long address = sys(mmap, 0, size, PROT_READ | PROT_WRITE,
	                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	return address < 0 ? NULL : (void *)address;
}

bool system_block_signals(uint64_t *before)
{
	const uint64_t all = UINT64_MAX;
	return sys(rt_sigprocmask, SIG_BLOCK, &all, before, sizeof all) == 0;
}

void system_restore_signals(uint64_t before)
{
	sys(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

long system_write(long fd, const char *bytes, size_t size)
{
	uint64_t mask;
	if (!system_block_signals(&mask))
		return -EPERM;
	long result = 0;
	while (size && (result = sys(write, fd, bytes, size)) > 0) {
		bytes += result;
		size -= (size_t)result;
	}
	if (result == -EPIPE || result == -EFBIG) {
		const uint64_t raised = UINT64_C(1) << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
		sys(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
	}
	system_restore_signals(mask);
	return !size ? 0 : result < 0 ? result : -EIO;
}

long system_write_stderr(const char *bytes, size_t size)
{
	struct stat now;
	if (describe_stderr(&now) < 0 || now.st_dev != first_stderr.st_dev ||
	    now.st_ino != first_stderr.st_ino)
		return -EBADF;
	return system_write(2, bytes, size);
}

void system_read(const char *path, char *text, size_t size)
{
	const long fd =
	        system_allows(SYS_close) ? sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
	long length = 0;
	if (fd >= 0) {
		length = sys(read, fd, text, size - 1);
		sys(close, fd);
	}
	text[length > 0 ? length : 0] = '\0';
}

uint64_t system_rss_bytes(void)
{
	char text[96];
	system_read("/proc/thread-self/statm", text, sizeof text);
	const char *second = strchr(text, ' ');
	if (!second++)
		return 0;
	return parse_digits(&second) * getauxval(AT_PAGESZ);
}

uint64_t system_clock_ns(clockid_t clock)
{
	struct timespec now = {0};
	sys(clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
