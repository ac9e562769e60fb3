#include "launch/launch.h"

#include "cli/terminal.h"
#include "launch/witness.h"
#include "linked/planner.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* These are a shell's exit statuses. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

/* What the launcher inherited and has to change. */
struct signal_state {
	sigset_t mask;
	sighandler_t on_child;
};

static struct signal_state block_signals(void)
{
	/* An ignored SIGCHLD would discard the program's status. */
	struct signal_state before = {.on_child = signal(SIGCHLD, SIG_DFL)};
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before.mask);
	return before;
}

static void restore_signals(const struct signal_state *state)
{
	signal(SIGCHLD, state->on_child);
	sigprocmask(SIG_SETMASK, &state->mask, NULL);
}

static void discard_pending_signals(void)
{
	sigset_t all;
	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
		;
}

G_NORETURN static void exec_command(const struct launch *what, const struct signal_state *signals)
{
	char **command = what->command;
	restore_signals(signals);
	for (int fd = 0; what->streams && fd <= STDERR_FILENO; fd++)
		dup2(what->streams[fd], fd);
	execvpe(command[0], command, what->environment);
	const int error = errno;
	say("cannot run %s: %s", command[0], g_strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* The program waits for a byte on `*gate`, which is -1 if there was no room for a pipe. */
static pid_t fork_program(const struct launch *what, const struct signal_state *signals, int *gate)
{
	int ends[2];
	const bool gated = pipe2(ends, O_CLOEXEC) == 0;
	const pid_t program = fork_child();
	if (program == 0) {
		if (gated)
			(void)!read(ends[0], &(char){0}, 1);
		exec_command(what, signals);
	}
	if (program < 0) {
		if (what->streams)
			die("cannot start a process: %s", g_strerror(errno));
		say("cannot start a process (%s), so %s takes wallprof's place, with no summary",
		    g_strerror(errno), what->command[0]);
		exec_command(what, signals);
	}
	if (gated)
		close(ends[0]);
	*gate = gated ? ends[1] : -1;
	return program;
}

static void open_gate(int gate)
{
	if (gate < 0)
		return;
	(void)!write(gate, "", 1);
	close(gate);
}

/* Only the planner keeps the socket, so that no host waits for one that has gone. */
static struct sidecar start_planner(const struct plan_options *options)
{
	struct planner planner = {.options = *options};
	if (!planner_listen(&planner))
		return (struct sidecar){0};
	const struct sidecar sidecar = sidecar_start(planner_run, &planner);
	close(planner.listener);
	return sidecar;
}

int launch(const struct launch *what)
{
	const struct signal_state signals = block_signals();
	/* The order is that of need, in case a limit leaves no room for all four. */
	int gate;
	struct launched unwanted, *program = what->launched ? what->launched : &unwanted;
	*program = (struct launched){.pid = fork_program(what, &signals, &gate)};
	const struct sidecar witness = witness_start();
	struct sidecar companion = {0};
	if (what->companion) {
		companion = sidecar_start(what->companion, what->context);
		if (!companion.pid)
			say("cannot start the observer (%s); going on without it",
			    g_strerror(errno));
	}
	const struct sidecar planner =
	        what->plans ? start_planner(what->plans) : (struct sidecar){0};
	open_gate(gate);

	const int status = relay_until_exit(program, witness, companion);
	sidecar_finish(planner);
	sidecar_finish(companion);
	sidecar_finish(witness);
	discard_pending_signals(); /* They came too late for the program, and must not end wallprof.
	                            */
	restore_signals(&signals);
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
