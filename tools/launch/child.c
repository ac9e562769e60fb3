#include "launch/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t fork_child(void)
{
	const pid_t parent = getpid(), child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, (long)SIGKILL);
		if (getppid() != parent) /* It ended before the request took effect. */
			raise(SIGKILL);
	}
	return child;
}

int stop_signal_of(pid_t child)
{
	siginfo_t info = {0};
	waitid(P_PID, (id_t)child, &info, WSTOPPED | WNOHANG | WNOWAIT);
	return info.si_pid ? info.si_status : 0;
}

struct sidecar sidecar_start(void (*run)(int fd, void *context), void *context)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return (struct sidecar){0};
	const pid_t pid = fork_child();
	if (pid == 0) {
		close(ends[0]);
		run(ends[1], context);
		_exit(0);
	}
	close(ends[1]);
	if (pid > 0)
		return (struct sidecar){.pid = pid, .fd = ends[0]};
	close(ends[0]);
	return (struct sidecar){0};
}

void sidecar_signal(struct sidecar sidecar, int number)
{
	if (sidecar.pid)
		kill(sidecar.pid, number);
}

void sidecar_finish(struct sidecar sidecar)
{
	if (!sidecar.pid)
		return;
	shutdown(sidecar.fd, SHUT_RDWR);
	close(sidecar.fd);
	kill(sidecar.pid, SIGCONT); /* A stopped process would never return. */
	waitpid(sidecar.pid, NULL, 0);
}
