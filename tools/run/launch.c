#include "run/launch.h"

#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* These are a shell's exit statuses. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

G_NORETURN static void exec_command(const struct launch *what)
{
	char **command = what->command;
	for (int fd = 0; what->streams && fd <= STDERR_FILENO; fd++)
		dup2(what->streams[fd], fd);
	execvpe(command[0], command, what->environment);
	const int error = errno;
	say("cannot run %s: %s", command[0], g_strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int launch(const struct launch *what)
{
	static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,
	                                SIGUSR2, SIGALRM, SIGABRT, SIGWINCH, SIGCHLD};
	sigset_t handled, before;
	sigemptyset(&handled);
	for (size_t i = 0; i < G_N_ELEMENTS(forwarded); i++)
		sigaddset(&handled, forwarded[i]);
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
		exec_command(what);
	}
	int stop[2];
	const pid_t companion = what->companion && pipe(stop) == 0 ? fork() : -1;
	if (companion == 0) {
		close(stop[1]);
		what->companion(stop[0], what->context);
		_exit(0);
	}
	int status = 0;
	for (siginfo_t info; waitpid(child, &status, WNOHANG) == 0;) {
		/* A terminal has signalled the whole foreground group already. */
		if (sigwaitinfo(&handled, &info) > 0 && info.si_signo != SIGCHLD &&
		    info.si_code != SI_KERNEL && info.si_pid != child)
			kill(child, info.si_signo);
	}
	if (companion > 0) {
		close(stop[1]);
		waitpid(companion, NULL, 0);
	}
	/* Signals that came too late for the program must not end wallprof. */
	while (sigtimedwait(&handled, NULL, &(struct timespec){0}) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status;
}

int propagate_status(int status)
{
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, WTERMSIG(status));
	prctl(PR_SET_DUMPABLE, 0L); /* A core of wallprof could overwrite the program's. */
	signal(WTERMSIG(status), SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(WTERMSIG(status));
	return EXIT_SIGNAL_BASE + WTERMSIG(status);
}
