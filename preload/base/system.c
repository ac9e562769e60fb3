#include "base/system.h"

#include "base/elf_module.h"
#include "log/text.h"
#include "log/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct real_libc real_libc;
struct forbidden_calls system_forbidden;
static struct stat first_stderr;

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
	if (!system_allows((uint32_t)number))
		return -EPERM;
	const int before = errno;
	long result = real_libc.syscall(number, a, b, c, d, e, f);
	if (result == -1)
		result = -errno;
	errno = before;
	return result;
}

static long describe_stderr(struct stat *status)
{
	return sys(newfstatat, 2, "", status, AT_EMPTY_PATH);
}

static void *resolve(const char *name, bool is_injected)
{
	return is_injected ? elf_resolve(elf_program(), name) : elf_resolve_next(name);
}

void system_init(bool is_injected)
{
#define RESOLVE(name) real_libc.name = (__typeof__(name) *)resolve(#name, is_injected);
	LIBC_FUNCTIONS(RESOLVE)
	if (!is_injected)
		describe_stderr(&first_stderr);
}

void system_forbid_calls(bool forbid)
{
	for (uint32_t number = 0; number < SYSTEM_CALLS; number++)
		system_forbidden.by_number[number] = forbid && number != SYS_rt_sigprocmask &&
		                                     number != SYS_close && number != SYS_futex;
}

bool system_has_shadow_stack(void)
{
	uint64_t features = 0;
#if ARCH_X86
	enum { GET_SHADOW_STACK_STATUS = 0x5005 };
	sys(arch_prctl, GET_SHADOW_STACK_STATUS, &features);
#endif
	return features & 1;
}

size_t system_page_size(void)
{
	return getauxval(AT_PAGESZ);
}

uintptr_t system_round_up_to_page(uintptr_t size_or_address)
{
	const uintptr_t page = system_page_size();
	return (size_or_address + page - 1) / page * page;
}

/* The address is well below the stack and the libraries, and far above the heap. */
uintptr_t system_own_address(void)
{
	const uintptr_t stack = getauxval(AT_RANDOM);
	return (stack - stack / 8) / RECORD_BYTES * RECORD_BYTES;
}

static size_t mapped, unmapped;

uint64_t system_mapped_bytes(void)
{
	return mapped - unmapped;
}

void system_unmap(void *address, size_t size)
{
	if (sys(munmap, address, size) == 0)
		__atomic_fetch_add(&unmapped, size, __ATOMIC_RELAXED);
}

void *system_map(size_t size)
{
	const size_t rounded = (size + ARCH_LARGEST_PAGE - 1) & -(size_t)ARCH_LARGEST_PAGE;
	const uintptr_t hint =
	        system_own_address() - __atomic_add_fetch(&mapped, rounded, __ATOMIC_RELAXED);
	const long address = sys(mmap, hint, size, PROT_READ | PROT_WRITE,
	                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	return address < 0 ? NULL : (void *)address;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

struct record_usage system_usage(int who)
{
	struct rusage usage = {0};
	sys(getrusage, who, &usage);
	return (struct record_usage){.cpu_ns = timeval_ns(usage.ru_utime) +
	                                       timeval_ns(usage.ru_stime),
	                             .system_ns = timeval_ns(usage.ru_stime),
	                             .minor_faults = (uint64_t)usage.ru_minflt,
	                             .major_faults = (uint64_t)usage.ru_majflt};
}

uint64_t system_most_rss_bytes(void)
{
	struct rusage usage = {0};
	sys(getrusage, RUSAGE_THREAD, &usage);
	return (uint64_t)usage.ru_maxrss << 10;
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
	long error = 0;
	while (size && !error) {
		const long written = sys(write, fd, bytes, size);
		if (written > 0) {
			bytes += written;
			size -= (size_t)written;
		} else {
			error = written ? written : -EIO;
		}
	}
	/* The signal that came with the error is taken here, so that the host never gets it. */
	if (error == -EPIPE || error == -EFBIG) {
		const uint64_t raised = UINT64_C(1) << ((error == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
		sys(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
	}
	system_restore_signals(mask);
	return error;
}

long system_write_stderr(const char *bytes, size_t size)
{
	struct stat now;
	if (describe_stderr(&now) < 0 || now.st_dev != first_stderr.st_dev ||
	    now.st_ino != first_stderr.st_ino)
		return -EBADF;
	return system_write(2, bytes, size);
}

static int open_own_file(const struct process_files *files, const char *name)
{
	(void)files;
	char path[64];
	struct writer out = WRITER(path);
	put_text(&out, "/proc/thread-self/", name);
	if (!system_allows(SYS_close))
		return -1;
	return (int)sys(openat, AT_FDCWD, *name == '/' ? name : writer_string(&out),
	                O_RDONLY | O_CLOEXEC);
}

static long read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return sys(pread64, fd, bytes, size, offset);
}

static void close_file(int fd)
{
	sys(close, fd);
}

const struct process_files own_files = {open_own_file, read_at, close_file};

uint64_t system_rss_bytes(void)
{
	char text[64] = "";
	const int fd = open_own_file(NULL, "statm");
	if (fd < 0)
		return 0;
	read_at(fd, text, sizeof text - 1, 0);
	close_file(fd);
	const char *const space = strchr(text, ' ');
	return space ? parse_digits(&(const char *){space + 1}) * system_page_size() : 0;
}

uint64_t system_clock_ns(clockid_t clock)
{
	struct timespec now = {0};
	sys(clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
