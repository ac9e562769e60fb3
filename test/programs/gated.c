/* Programs to compare: the argument is what differs between the two sides. */
#include "scenario.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Holds as many MiB as the argument says, and leaks one block in four. */
SCENARIO(hold)
{
	enum { MOST = 256, MEBIBYTE = 1 << 20 };
	static void *volatile blocks[MOST];
	const long count = strtol(argument, NULL, 10);
	prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L); /* Each page is then one fault. */
	for (long i = 0; i < count; i++)
		blocks[i] = memset(malloc(MEBIBYTE), 1, MEBIBYTE);
	for (long i = count / 4; i < count; i++)
		free(blocks[i]);
}

/* Serves 200 requests, of which as many as the argument says are slow. */
SCENARIO(serve)
{
	const long slow = strtol(argument, NULL, 10);
	for (long i = 0; i < 200; i++) {
		WALLPROF_STAGE("request");
		if (i < slow)
			nap(100);
	}
}

#ifdef __x86_64__
/* Exits as a Go program does, past libc, with the argument as its status. */
SCENARIO(leave)
{
	churn(100, 64);
	__asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(strtol(argument, NULL, 10)));
}
#endif

/* Gives up early, in the way that the argument names. */
SCENARIO(end)
{
	WALLPROF_STAGE("work");
	churn(100, 64);
	if (strcmp(argument, "signal") == 0)
		raise(SIGKILL);
	if (strcmp(argument, "exit") == 0)
		exit(3);
	if (strcmp(argument, "_exit") == 0)
		_exit(3);
	if (strcmp(argument, "quick_exit") == 0)
		quick_exit(3);
	if (strcmp(argument, "exit_group") == 0)
		syscall(SYS_exit_group, 3);
	churn(2000000, 64);
}
