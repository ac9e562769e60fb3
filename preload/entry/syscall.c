/* Watches for seccomp filters, to learn which system calls would now kill the host. */
#include "alloc/real_allocator.h"
#include "base/clock.h"
#include "runtime/process.h"
#include "stacks/walker.h"
#include "state/thread.h"
#include "store/store.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/prctl.h>

static bool compare(uint16_t code, uint32_t left, uint32_t right)
{
	switch (BPF_OP(code)) {
	case BPF_JEQ:
		return left == right;
	case BPF_JGT:
		return left > right;
	case BPF_JGE:
		return left >= right;
	default:
		return left & right;
	}
}

/* Runs the filter. One that looks at a call's arguments, or does arithmetic, may forbid it. */
static bool is_harmless(const struct sock_fprog *program, uint32_t number)
{
	uint32_t value = 0;
	for (uint32_t at = 0; at < program->len; at++) {
		const struct sock_filter *step = &program->filter[at];
		if (step->code == (BPF_RET | BPF_K)) {
			const uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
			return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
		}
		if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
		    step->k <= offsetof(struct seccomp_data, arch))
			value = step->k ? ARCH_AUDIT : number;
		else if (step->code == (BPF_JMP | BPF_JA))
			at += step->k;
		else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
			at += compare(step->code, value, step->k) ? step->jt : step->jf;
		else
			break;
	}
	return false;
}

static void stop_clock(void)
{
	if (!ARCH_X86 || !thread_enter())
		return;
	store_note(
	        "the program switched the time stamp counter off: no time was measured after that");
	clock_stop();
	threads_detour(DETOUR_CLOCK, true);
	thread_leave();
}

/* Comes before the filter, since other threads may be bound by it at once. */
static void before_filter(bool strict, const struct sock_fprog *program)
{
	if (!process_owns_record() || (!strict && (!program || !program->filter)))
		return; /* a null program only probes for support */
	if (thread_enter()) {
		walker_warm_up();
		if (strict || !is_harmless(program, SYS_mremap) ||
		    !is_harmless(program, SYS_madvise))
			store_reserve(1 << 20);
		thread_leave();
	}
	if (strict)
		stop_clock();
	for (uint32_t number = 0; number < SYSTEM_CALLS; number++)
		if (strict || !is_harmless(program, number))
			system_forbid(number);
}

static bool makes_process(long number, long flags)
{
#ifdef SYS_fork
	if (number == SYS_fork)
		return true;
#endif
	return number == SYS_clone && !(flags & CLONE_VM);
}

static long call(long number, const long *a)
{
	if (!process_start())
		return next_libc.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	const struct forbidden before = system_forbidden;
	const bool filters =
	        number == SYS_seccomp || (number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP);
	if (number == SYS_prctl && filters && a[1])
		before_filter(a[1] == SECCOMP_MODE_STRICT, (const void *)a[2]);
	else if (number == SYS_seccomp && (int)a[0] == SECCOMP_SET_MODE_FILTER)
		before_filter(false, (const void *)a[2]);
	else if (number == SYS_seccomp && (int)a[0] == SECCOMP_SET_MODE_STRICT && !(int)a[1])
		before_filter(true, NULL);
	else if (number == SYS_prctl && (int)a[0] == PR_SET_TSC && (int)a[1] == PR_TSC_SIGSEGV)
		stop_clock();
	else if (number == SYS_exit_group)
		process_end(RECORD_EXITED);
	const long result = next_libc.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (filters && result < 0)
		system_forbidden = before;
	else if (result == 0 && makes_process(number, a[0]))
		process_after_fork();
	return result;
}

EXPORT long syscall(long number, ...)
{
	long arguments[6];
	va_list rest;
	va_start(rest, number);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	return call(number, arguments);
}

EXPORT int prctl(int option, ...)
{
	long arguments[6] = {option};
	va_list rest;
	va_start(rest, option);
	for (size_t i = 1; i < 5; i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	return (int)call(SYS_prctl, arguments);
}
