/* Children that are made in unusual ways, or that find it hard to write their logs. */
#include "scenario.h"

#include "filter.h"

#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Each of these has a fast path of its own, which must notice that it runs in a child. */
enum first_step { ALLOCATE, FREE, BEGIN_SCOPE, END_SCOPE, COUNT, FIRST_STEPS };

static void *volatile inherited;
static int go[2];

static void wait_for_children(void)
{
	for (int status; wait(&status) > 0;)
		CHECK(status == 0);
}

static void take_step(enum first_step step)
{
	if (step == ALLOCATE) {
		inherited = malloc(100);
	} else if (step == FREE) {
		free(inherited);
	} else if (step == BEGIN_SCOPE) {
		WALLPROF_SCOPE("inner");
	} else if (step == END_SCOPE) {
		wallprof_scope_end();
	} else {
		WALLPROF_COUNT("steps", 1);
	}
}

static int run_child(void *step)
{
	char byte;
	close(go[1]);
	CHECK(read(go[0], &byte, 1) == 0);
	take_step(*(const enum first_step *)step);
	WALLPROF_SCOPE("child");
	churn(20000, 64);
	return 0;
}

/* A kernel that has no fork call makes the same child by clone. */
static long fork_by(system_call *call, const char *way)
{
	if (strstr(way, "clone3"))
		return call(SYS_clone3, &(struct clone_args){.exit_signal = SIGCHLD},
		            sizeof(struct clone_args));
#ifdef SYS_fork
	if (strstr(way, "fork"))
		return call(SYS_fork);
#endif
	return call(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* The argument is "function" for libc's clone(), or the name of a system call. With "raw" in front,
 * that is made unseen. The children wait until the parent's record has outgrown their copy of its
 * state. */
SCENARIO(made_by)
{
	static _Alignas(16) char stack[1 << 20];
	system_call *const call = strstr(argument, "raw") ? unseen_syscall() : syscall;
	CHECK(pipe(go) == 0);
	wallprof_scope_begin("parent");
	for (enum first_step step = 0; step < FIRST_STEPS; step++) {
		/* Steps that have been taken before stay on the fast paths. */
		for (int i = 0; i < 1000; i++) {
			take_step(ALLOCATE);
			take_step(FREE);
			take_step(BEGIN_SCOPE);
			take_step(COUNT);
		}
		take_step(ALLOCATE);
		const long child = strcmp(argument, "function") == 0
		                           ? clone(run_child, stack + sizeof stack, SIGCHLD, &step)
		                           : fork_by(call, argument);
		if (child == 0)
			_exit(run_child(&step));
		if (child < 0)
			_exit(CANNOT_RUN_HERE);
	}
	allocate_in_nodes(500);
	close(go[1]);
	wait_for_children();
	wallprof_scope_end();
}

static int allocate_and_exit(void *unused)
{
	(void)unused;
	churn(10, 100);
	_exit(0);
}

/* These children use the parent's heap, so their calls are the parent's. */
SCENARIO(sharing_memory)
{
	static _Alignas(16) char stack[1 << 20];
	WALLPROF_SCOPE("parent");
	if (vfork() == 0)                // NOLINT(clang-analyzer-security.insecureAPI.vfork)
		allocate_and_exit(NULL); // NOLINT(clang-analyzer-unix.Vfork)
	CHECK(clone(allocate_and_exit, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD,
	            NULL) > 0);
	wait_for_children();
	churn(1000, 100);
}

/* Four children end together, and each has a log that is longer than a pipe holds. */
SCENARIO(long_logs)
{
	for (int child = 0; child < 4; child++) {
		if (fork() != 0)
			continue;
		allocate_in_nodes(500);
		return;
	}
	wait_for_children();
}

/* The worker may not write to the directory. Modes do not bind root, which changes its user. */
SCENARIO(worker)
{
	const bool is_root = getuid() == 0;
	if ((is_root ? setuid(65534) : chmod(argument, 0555)) != 0)
		_exit(CANNOT_RUN_HERE);
	if (fork() == 0) {
		WALLPROF_COUNT("requests", 1000);
		return;
	}
	wait_for_children();
	CHECK(is_root || chmod(argument, 0755) == 0);
}
