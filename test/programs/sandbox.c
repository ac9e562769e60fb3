/* Processes that the kernel refuses something. */
#include "scenario.h"

#include "filter.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* Runs a shell command as on a kernel that does not know MADV_POPULATE_WRITE. */
SCENARIO(old_kernel)
{
	install_filter(syscall, SYS_madvise, MADV_POPULATE_WRITE, SECCOMP_RET_ERRNO | EINVAL);
	execl("/bin/sh", "sh", "-c", argument, NULL);
	CHECK(!"exec");
}

/* Runs a shell command under a filter like systemd's usual one for a service. */
SCENARIO(no_mincore)
{
	install_filter(syscall, SYS_mincore, ANY_ARGUMENT, SECCOMP_RET_KILL_PROCESS);
	execl("/bin/sh", "sh", "-c", argument, NULL);
	CHECK(!"exec");
}

SCENARIO(no_sockets)
{
	install_filter(syscall, SYS_socket, ANY_ARGUMENT, SECCOMP_RET_KILL_PROCESS);
	execl("/bin/sh", "sh", "-c", argument, NULL);
	CHECK(!"exec");
}

/* The argument says whether wallprof sees the filter being installed. */
SCENARIO(no_mmap)
{
	install_filter(strcmp(argument, "seen") == 0 ? syscall : unseen_syscall(), SYS_mmap,
	               ANY_ARGUMENT, SECCOMP_RET_ERRNO | EPERM);
	allocate_in_nodes(2000);
}

/* A grandchild inherits a filter that kills it at the first `number` call. */
static void kill_a_new_process_at(uint32_t number)
{
	int status;
	if (fork() == 0) {
		system_call *const call = unseen_syscall();
		install_filter(call, number, ANY_ARGUMENT, SECCOMP_RET_KILL_PROCESS);
		if (fork() == 0)
			_exit(0);
		CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
		call(SYS_exit_group, 0);
	}
	CHECK(wait(&status) > 0 && WIFEXITED(status));
	if (WEXITSTATUS(status))
		exit(WEXITSTATUS(status));
}

/* These calls come between the creation of a record's file and the sealing of its header. */
SCENARIO(killed_at_start)
{
	kill_a_new_process_at(SYS_flock);
	kill_a_new_process_at(SYS_ftruncate);
	kill_a_new_process_at(SYS_madvise);
}
