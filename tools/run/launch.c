#include "run/launch.h"

#include "cli/command.h"
#include "reader/directory.h"
#include "reader/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

G_NORETURN static void become(char **command, char **environment, bool quiet)
{
	const int null = quiet ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	for (int fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	execvpe(command[0], command, environment);
	const int error = errno;
	say("cannot run %s: %s", command[0], strerror(error));
	_exit(error == ENOENT ? 127 : 126);
}

int launch(char **command, char **environment, bool quiet)
{
	static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,
	                                SIGUSR2, SIGALRM, SIGABRT, SIGWINCH, SIGCHLD};
	sigset_t handled, before;
	sigemptyset(&handled);
	for (size_t i = 0; i < COUNT_OF(passed_on); i++)
		sigaddset(&handled, passed_on[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&handled, number);
	const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &handled, &before);

	const pid_t child = fork();
	if (child < 0)
		die("cannot start a process: %s", g_strerror(errno));
	if (child == 0) {
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &before, NULL);
		become(command, environment, quiet);
	}
	int status = 0;
	for (siginfo_t info; waitpid(child, &status, WNOHANG) == 0;) {
		/* A terminal has signalled the whole foreground group already. */
		if (sigwaitinfo(&handled, &info) > 0 && info.si_signo != SIGCHLD &&
		    info.si_code != SI_KERNEL && info.si_pid != child)
			kill(child, info.si_signo);
	}
	while (sigtimedwait(&handled, NULL, &(struct timespec){0}) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status;
}
