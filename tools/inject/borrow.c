#include "inject/borrow.h"

#include "inject/loader.h"
#include "inject/safe_point.h"
#include "proc/process.h"
#include "proc/status.h"
#include "profile/profile.h"
#include "record/record.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/rseq.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#ifdef __x86_64__

#include <cpuid.h>

/* The kernel keeps these results to itself. Each says how to restart an interrupted call. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };
enum { SYSCALL_BYTES = 2, RETRY_US = 1000 };
#define WAIT_FOR_TIMEOUT_NS UINT64_C(1000000000)
#define GIVE_UP_NS UINT64_C(5000000000)

/* What a thread is doing, in the order of preference for stopping it. */
enum activity {
	SLEEPING, /* Its call goes on exactly where it was. */
	RUNNING,
	SLEEPING_TIMED, /* Its call starts again, with its whole timeout. */
	UNSUITABLE,
};

enum outcome { SENT, NOT_NOW, FAILED };

bool can_borrow(void)
{
	uint32_t a, b, c, d;
	return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE;
}

/* libc waits for its own locks with FUTEX_WAIT. A write, or a read with MSG_WAITALL, would return
 * early with a part of its bytes. */
static enum activity activity_in_call(long number, const uint64_t *arguments)
{
	switch (number) {
	case SYS_futex:
		return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? SLEEPING
		                                                                 : UNSUITABLE;
	case SYS_recvfrom:
		return arguments[3] & MSG_WAITALL ? UNSUITABLE : SLEEPING;
	case SYS_recvmsg:
		return arguments[2] & MSG_WAITALL ? UNSUITABLE : SLEEPING;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)arguments[3] < 0 ? SLEEPING : SLEEPING_TIMED;
	case SYS_epoll_pwait2:
		return arguments[3] ? SLEEPING_TIMED : SLEEPING;
	case SYS_rt_sigtimedwait:
		return arguments[2] ? SLEEPING_TIMED : SLEEPING;
	/* clang-format off */
	case SYS_read: case SYS_readv: case SYS_accept: case SYS_accept4: case SYS_wait4: case SYS_waitid:
	case SYS_poll: case SYS_ppoll: case SYS_select: case SYS_pselect6: case SYS_pause:
	case SYS_nanosleep: case SYS_clock_nanosleep: case SYS_rt_sigsuspend: case SYS_restart_syscall:
	case SYS_flock: case SYS_msgrcv: case SYS_semop:
		/* clang-format on */
		return SLEEPING;
	case SYS_semtimedop:
		return arguments[3] ? SLEEPING_TIMED : SLEEPING;
	default:
		return UNSUITABLE;
	}
}

static enum activity activity_of(pid_t tid)
{
	g_autofree char *text = read_thread_file(tid, "syscall");
	if (g_str_has_prefix(text, "running"))
		return RUNNING;
	char *rest;
	uint64_t arguments[4];
	const long number = g_ascii_strtoll(text, &rest, 10);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = g_ascii_strtoull(rest, &rest, 16);
	return *text ? activity_in_call(number, arguments) : UNSUITABLE;
}

static bool is_in_call(const struct user_regs_struct *registers)
{
	return (long)registers->orig_rax >= 0;
}

/* A stop makes some calls, such as epoll_wait(), fail with EINTR though no handler runs. With this
 * result instead, the kernel restarts them unless one does. close() must never be repeated. */
static void undo_interruption(pid_t tid, struct user_regs_struct *registers)
{
	if (!is_in_call(registers) || (long)registers->rax != -EINTR ||
	    registers->orig_rax == SYS_close)
		return;
	registers->rax = (uint64_t)-ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, NULL, registers);
}

/* Does what the kernel would have done on the thread's way out of the stop. */
static struct stub_frame frame_to_resume(const struct user_regs_struct *registers)
{
	const long error = is_in_call(registers) ? -(long)registers->rax : 0;
	struct stub_frame frame = {.interruption = INTERRUPTED_BY_ANY,
	                           .rax = registers->orig_rax,
	                           .rip = registers->rip - SYSCALL_BYTES};
	if (error == ERESTART_RESTARTBLOCK)
		frame.rax = SYS_restart_syscall;
	else if (error == ERESTARTSYS)
		frame.interruption = INTERRUPTED_UNLESS_RESTART;
	else if (error == ERESTARTNOINTR)
		frame.interruption = INTERRUPTED_BY_NONE;
	else if (error != ERESTARTNOHAND)
		frame = (struct stub_frame){.rax = registers->rax, .rip = registers->rip};
	return frame;
}

/* The kernel aborts a restartable sequence on the thread's way out of the stop, but only if the
 * thread is then still inside it, and not in the stub. A sequence makes no system call, and a call
 * may leave a stale descriptor. Returns false if the kernel will not tell, as before Linux 5.13. */
static bool abort_restartable_sequence(const struct host *host, pid_t tid,
                                       struct user_regs_struct *registers)
{
	struct __ptrace_rseq_configuration area;
	uint64_t address = 0;
	struct rseq_cs sequence;
	if (is_in_call(registers))
		return true;
	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof area, &area) < 0)
		return false;
	if (area.rseq_abi_pointer)
		host_read(host, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
		          sizeof address);
	if (address && host_read(host, address, &sequence, sizeof sequence) &&
	    registers->rip - sequence.start_ip < sequence.post_commit_offset)
		registers->rip = sequence.abort_ip;
	return true;
}

/* Setting the registers is the one step that changes the thread. The stub would set the mask too,
 * but a handler that ran before that would not interrupt the thread's system call. */
static enum outcome send_into_stub(const struct host *host, pid_t tid,
                                   struct user_regs_struct registers, const struct placement *stub,
                                   bool route_on, GError **error)
{
	if (!abort_restartable_sequence(host, tid, &registers))
		return NOT_NOW;
	const uint64_t arguments[] = {registers.rdi, registers.rsi, registers.rdx, registers.r10};
	const uint64_t blocked = stub_signal_mask();
	struct stub_frame frame = frame_to_resume(&registers);
	const bool is_asleep = frame.rip != registers.rip &&
	                       activity_in_call((long)registers.orig_rax, arguments) != UNSUITABLE;
	if (!is_at_safe_point(host, tid, is_asleep) || !is_loader_idle(host))
		return NOT_NOW;
	if (!check_sandbox(tid, error))
		return FAILED;
	if (!placement_write(stub, host) || !placement_note_routed(stub, host, true)) {
		(void)FAIL(error,
		           "it has ended, or the kernel lets no other process write to its code");
		return FAILED;
	}
	/* A second thread would put glibc's malloc on its slower path for good. */
	g_autofree char *status = read_thread_file(tid, "status");
	frame.request = (route_on ? REQUEST_ROUTE_ON : 0) |
	                (status_number(status, "Threads") == 1 ? 0 : REQUEST_THREAD);
	registers.rsp -= RED_ZONE_BYTES + sizeof frame;
	registers.rip = stub->code;
	registers.orig_rax = (uint64_t)-1;
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof frame.mask, &frame.mask) != 0 ||
	    !host_write(host, registers.rsp, &frame, sizeof frame) ||
	    ptrace(PTRACE_SETREGS, tid, NULL, &registers) != 0)
		return NOT_NOW;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof blocked, &blocked);
	return SENT;
}

static enum outcome try_thread(const struct host *host, pid_t tid, const struct placement *stub,
                               bool route_on, GError **error)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0) {
		const int number = errno;
		/* A thread that is exiting cannot be traced. */
		if (number == ESRCH || activity_of(tid) == UNSUITABLE)
			return NOT_NOW;
		explain_denial(tid, number, error);
		return FAILED;
	}
	int status = 0;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
		return NOT_NOW;
	/* A signal or job control may have stopped the thread first. Those then take their course.
	 */
	const bool is_signal = status >> 16 != PTRACE_EVENT_STOP;
	enum outcome outcome = NOT_NOW;
	struct user_regs_struct registers;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) == 0) {
		undo_interruption(tid, &registers);
		if (!is_signal && WSTOPSIG(status) == SIGTRAP)
			outcome = send_into_stub(host, tid, registers, stub, route_on, error);
	}
	ptrace(PTRACE_DETACH, tid, NULL, (void *)(long)(is_signal ? WSTOPSIG(status) : 0));
	return outcome;
}

/* A timeout that has only just begun loses little by starting again. `sleeps` has the count of each
 * thread's sleeps at the last look. */
static bool has_just_begun_sleep(pid_t tid, GHashTable *sleeps)
{
	g_autofree char *status = read_thread_file(tid, "status");
	void *const count = GSIZE_TO_POINTER(status_number(status, "voluntary_ctxt_switches"));
	void *const before = g_hash_table_lookup(sleeps, GINT_TO_POINTER(tid));
	g_hash_table_insert(sleeps, GINT_TO_POINTER(tid), count);
	return before && before != count;
}

bool borrow_thread(const struct host *host, const struct placement *stub, bool route_on,
                   GError **error)
{
	g_autoptr(GHashTable) sleeps = g_hash_table_new(NULL, NULL);
	const uint64_t start = monotonic_ns();
	enum outcome outcome = NOT_NOW;
	for (uint64_t waited = 0; waited < GIVE_UP_NS; waited = monotonic_ns() - start) {
		g_autoptr(GArray) threads = list_threads(host->pid);
		if (!host_read(host, stub->code, &(char){0}, 1))
			return FAIL(error, "it has ended, or become another program");
		for (enum activity wanted = 0; wanted < UNSUITABLE; wanted++) {
			EACH_VALUE (const pid_t, tid, threads) {
				if (activity_of(*tid) == wanted &&
				    (wanted != SLEEPING_TIMED ||
				     has_just_begun_sleep(*tid, sleeps) ||
				     waited > WAIT_FOR_TIMEOUT_NS))
					outcome = try_thread(host, *tid, stub, route_on, error);
				if (outcome != NOT_NOW)
					return outcome == SENT;
			}
		}
		g_usleep(RETRY_US + waited / 1000 / 100);
	}
	if (!is_loader_idle(host))
		return FAIL(error, "its loader stays busy, as it does in a child that was forked "
		                   "while another thread was using it");
	return FAIL(error,
	            "none of its threads came to a point where it is safe to load a library");
}

#else

bool can_borrow(void)
{
	return false;
}

bool borrow_thread(G_GNUC_UNUSED const struct host *host,
                   G_GNUC_UNUSED const struct placement *stub, G_GNUC_UNUSED bool route_on,
                   GError **error)
{
	return FAIL(error, "only x86-64 is supported");
}

#endif
