#include "proc/status.h"

#include "proc/process.h"
#include "profile/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool shares_pid_namespace(pid_t tid)
{
	g_autofree char *path = thread_path(tid, "ns/pid");
	struct stat ours, theirs;
	return stat("/proc/self/ns/pid", &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_ino == theirs.st_ino;
}

/* A filter cannot be read without privileges. Those of a container are on every process in it, so
 * a thread that has no more than this command is taken to have the same ones. */
static bool has_our_filters(pid_t tid, const char *status)
{
	g_autofree char *ours = read_thread_file(getpid(), "status");
	const uint64_t count = status_number(status, "Seccomp_filters");
	return count && count == status_number(ours, "Seccomp_filters") &&
	       shares_pid_namespace(tid);
}

bool check_sandbox(pid_t tid, GError **error)
{
	g_autofree char *status = read_thread_file(tid, "status");
	if (status_number(status, "Seccomp") && !has_our_filters(tid, status))
		return FAIL(error,
		            "it has a seccomp filter, which might kill it for loading a library. "
		            "Start it with the preload, or run this command inside its container");
	if (g_str_has_prefix(status_value(status, "x86_Thread_features"), "shstk"))
		return FAIL(error, "it has a shadow stack, which wallprof is not built for");
	return true;
}

bool check_threads(const GArray *threads, GError **error)
{
	EACH_VALUE (const pid_t, tid, threads) {
		g_autofree char *status = read_thread_file(*tid, "status");
		const uint64_t tracer = status_number(status, "TracerPid");
		if (tracer)
			return FAIL(error, "it is already traced, by pid %" PRIu64, tracer);
		if (*status_value(status, "State") == 'T')
			return FAIL(error, "it is stopped");
		if (!check_sandbox(*tid, error))
			return false;
	}
	return true;
}

bool explain_denial(pid_t tid, int number, GError **error)
{
	g_autofree char *scope = NULL, *status = read_thread_file(tid, "status");
	if (number != EPERM && number != EACCES)
		return FAIL(error, "%s", g_strerror(number));
	if (status_number(status, "TracerPid"))
		return FAIL(error, "it is already traced");
	g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
	if (scope && *scope == '3')
		return FAIL(error, "ptrace is off until the next boot (kernel.yama.ptrace_scope is "
		                   "3). Start it with the preload");
	if (scope && *scope != '0' && geteuid())
		return FAIL(error,
		            "ptrace is not permitted (kernel.yama.ptrace_scope is %c). Run this "
		            "command as root, or after 'sysctl kernel.yama.ptrace_scope=0'",
		            *scope);
	return FAIL(error, "ptrace is not permitted. Run this command as root, with "
	                   "CAP_SYS_PTRACE: in Docker, that takes --cap-add=SYS_PTRACE");
}
