#include "launch/relay.h"

#include "launch/witness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct job {
	pid_t program;
	struct sidecar witness, companion;
	bool asked_to_stop; /* a stop signal has come, and no SIGCONT since */
	bool had_terminal;  /* the program's own group was in the foreground when it stopped */
};

static const struct timespec no_wait;

static sigset_t set_of(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

static bool take_pending(int number)
{
	const sigset_t only = set_of(number);
	return sigtimedwait(&only, NULL, &no_wait) > 0;
}

static bool is_pending(int number)
{
	sigset_t pending;
	sigpending(&pending);
	return sigismember(&pending, number);
}

static bool is_terminal_stop(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool is_stop_pending(void)
{
	return is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
}

/* Started directly, the program would lead our group, so that making its own would change nothing.
 * The two groups then stand for one. */
static bool has_split_group(const struct job *job)
{
	return getpgrp() == getpid() && getpgid(job->program) == job->program;
}

/* Gives the terminal to the group `to` if `from` has it, and returns whether it did. */
static bool pass_terminal(pid_t from, pid_t to)
{
	const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (terminal < 0)
		return false;
	const bool passed = tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
	close(terminal);
	return passed;
}

static bool was_sent_to_group(const struct job *job, const siginfo_t *info)
{
	const int number = info->si_signo;
	if (info->si_code == SI_QUEUE || info->si_code == SI_TKILL)
		return false;
	if (!job->witness.pid) /* The kernel's signals are mostly a terminal's. */
		return info->si_code == SI_KERNEL;
	if (!witness_saw(job->witness, number))
		return false;
	/* A repeat may have merged with this signal in the witness, and would then seem direct. */
	while (number < SIGRTMIN && take_pending(number))
		witness_saw(job->witness, number);
	return true;
}

/* SIGCONT and the stop signals each discard the other, in the witness too. */
static bool is_overtaken(int number)
{
	return number == SIGCONT ? is_stop_pending()
	                         : is_terminal_stop(number) && is_pending(SIGCONT);
}

static void resume(struct job *job)
{
	job->asked_to_stop = false;
	sidecar_signal(job->companion, SIGCONT);
	if (job->had_terminal && pass_terminal(getpgrp(), job->program))
		job->had_terminal = false;
}

static void forward(struct job *job, const siginfo_t *info)
{
	const int number = info->si_signo;
	if ((number == SIGCHLD && info->si_code > 0) || info->si_pid == getpid())
		return;
	const bool to_group = was_sent_to_group(job, info);
	if (number == SIGCONT)
		resume(job);
	job->asked_to_stop |= is_terminal_stop(number);
	if (info->si_pid == job->program)
		return;
	if (to_group) {
		if (has_split_group(job))
			killpg(job->program, number);
	} else if (info->si_code == SI_QUEUE) {
		sigqueue(job->program, number, info->si_value);
	} else if (!is_overtaken(number)) {
		kill(job->program, number);
	}
}

/* Stops `target`, which is the launcher or its group, and returns when the launcher runs again. */
static void stop_launcher(const struct job *job, pid_t target, int number)
{
	const sigset_t only = set_of(number);
	const sighandler_t before = signal(number, SIG_DFL);
	sidecar_signal(job->companion, SIGSTOP);
	/* The signal is blocked at first, so that a SIGCONT from here on cancels it. */
	kill(target, number);
	if (stop_signal_of(job->program)) {
		sigprocmask(SIG_UNBLOCK, &only, NULL);
		sigprocmask(SIG_BLOCK, &only, NULL);
	} else if (take_pending(number)) {
		witness_saw(job->witness, SIGCONT); /* Our copy of it has just been discarded. */
	}
	sidecar_signal(job->companion, SIGCONT);
	signal(number, before);
}

static void mirror_stop(struct job *job)
{
	int number = stop_signal_of(job->program);
	/* Some programs answer Ctrl-Z with SIGSTOP. Any other sender of it will continue the
	 * program alone, and would leave us stopped. */
	if (number == SIGSTOP && job->asked_to_stop)
		number = SIGTSTP;
	if (!is_terminal_stop(number) || is_pending(SIGCONT))
		return;
	const bool split = has_split_group(job);
	if (split && number != SIGTSTP && pass_terminal(getpgrp(), job->program)) {
		killpg(job->program, SIGCONT);
		return;
	}
	/* If the program had the terminal, Ctrl-Z missed the rest of our pipeline. */
	const bool had_terminal = split && pass_terminal(job->program, getpgrp());
	job->had_terminal |= had_terminal;
	stop_launcher(job, had_terminal ? 0 : getpid(), number);
	/* An orphaned group or a container's init does not stop, so nor would the program have. */
	if (number == SIGTSTP && stop_signal_of(job->program) == SIGTSTP && !is_pending(SIGCONT) &&
	    !is_stop_pending()) {
		resume(job);
		kill(split ? -job->program : job->program, SIGCONT);
	}
}

static bool is_interrupt(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

int relay_until_exit(struct launched *program, struct sidecar witness, struct sidecar companion)
{
	struct job job = {.program = program->pid, .witness = witness, .companion = companion};
	sigset_t all;
	sigfillset(&all);
	int status = 0;
	while (wait4(program->pid, &status, WNOHANG, &program->usage) == 0) {
		siginfo_t info;
		/* Pending signals go first, since one of them may continue the program. */
		if (sigtimedwait(&all, &info, &no_wait) < 0) {
			mirror_stop(&job);
			if (sigwaitinfo(&all, &info) < 0)
				continue;
		}
		program->interrupted |= is_interrupt(info.si_signo) && info.si_pid != program->pid;
		forward(&job, &info);
	}
	program->interrupted |= is_pending(SIGINT) || is_pending(SIGTERM);
	pass_terminal(program->pid, getpgrp());
	return status;
}
