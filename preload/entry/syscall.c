/* syscall() and prctl() are interposed to see the calls that concern wallprof: those that install
 * a seccomp filter, switch the clock off, enter a time namespace, map memory, make a process or end
 * it. */
#include "base/system.h"
#include "mappings/calls.h"
#include "runtime/process.h"
#include "runtime/seccomp.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>

enum { ARGUMENTS = 6 };

/* Returns whether the call installs a filter. A null program only probes for support. */
static bool prepare_for_filter(long number, const long *a)
{
	const bool by_prctl = number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP;
	const bool by_seccomp = number == SYS_seccomp;
	const struct sock_fprog *program = (const void *)a[2];
	if ((by_prctl && a[1] == SECCOMP_MODE_STRICT) ||
	    (by_seccomp && (int)a[0] == SECCOMP_SET_MODE_STRICT && !(int)a[1])) {
		seccomp_prepare_for(NULL);
		return true;
	}
	const bool has_program = (by_prctl && a[1] == SECCOMP_MODE_FILTER) ||
	                         (by_seccomp && (int)a[0] == SECCOMP_SET_MODE_FILTER);
	if (has_program && program && program->filter)
		seccomp_prepare_for(program);
	return has_program;
}

static bool makes_process(long number, long first)
{
#ifdef SYS_fork
	if (number == SYS_fork)
		return true;
#endif
	if (number == SYS_clone3) /* Its flags are the first member of a struct. */
		return !(*(const uint64_t *)first & CLONE_VM);
	return number == SYS_clone && !(first & CLONE_VM);
}

static long forward(long number, const long *a)
{
	return real_libc.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* The list of forbidden calls is put back if the kernel refuses the filter. */
static long forward_sandbox_call(long number, const long *a)
{
	const struct forbidden_calls before = system_forbidden;
	const bool installs_filter = prepare_for_filter(number, a);
	if (number == SYS_prctl && (int)a[0] == PR_SET_TSC && (int)a[1] == PR_TSC_SIGSEGV)
		seccomp_stop_clock();
	const long result = forward(number, a);
	if (installs_filter && result < 0)
		system_forbidden = before;
	return result;
}

/* In another time namespace, the page of the jiffy's word may not exist. */
static long forward_setns(const long *a)
{
	jiffy_forget();
	thread_see_jiffy();
	const long result = forward(SYS_setns, a);
	jiffy_find();
	thread_see_jiffy();
	return result;
}

/* Some allocators and runtimes map their memory this way. */
static long forward_mapping_call(const void *caller, long number, const long *a)
{
	const uintptr_t address = (uintptr_t)a[0];
	if (number == SYS_madvise)
		before_advice(caller, address, (size_t)a[1], (int)a[2]);
	else if (number == SYS_munmap || a[3] & MAP_FIXED)
		before_unmap(caller, address, (size_t)a[1]);
	const long result = forward(number, a);
	if (number == SYS_mmap && result != -1)
		after_map((struct mapping_request){caller, (size_t)a[1], (int)a[2], (int)a[3],
		                                   (int)a[4]},
		          (uintptr_t)result);
	return result;
}

static long call(long number, const long *a)
{
	if (!process_start())
		return forward(number, a);
	if (number == SYS_prctl || number == SYS_seccomp)
		return forward_sandbox_call(number, a);
	if (number == SYS_setns && (!(int)a[1] || a[1] & CLONE_NEWTIME))
		return forward_setns(a);
	if (number == SYS_exit_group)
		process_exit((int)a[0]);
	const long result = forward(number, a);
	if (result == 0 && makes_process(number, a[0]))
		process_after_fork();
	return result;
}

EXPORT long syscall(long number, ...)
{
	long arguments[ARGUMENTS];
	va_list rest;
	va_start(rest, number);
	for (size_t i = 0; i < ARGUMENTS; i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	if (real_libc.syscall &&
	    (number == SYS_mmap || number == SYS_munmap || number == SYS_madvise))
		return forward_mapping_call(__builtin_return_address(0), number, arguments);
	return call(number, arguments);
}

EXPORT int prctl(int option, ...)
{
	long arguments[ARGUMENTS] = {option};
	va_list rest;
	va_start(rest, option);
	for (size_t i = 1; i < ARGUMENTS - 1; i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	return (int)call(SYS_prctl, arguments);
}

EXPORT int setns(int fd, int type)
{
	return (int)call(SYS_setns, (const long[ARGUMENTS]){fd, type});
}
