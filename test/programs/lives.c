/* Processes that fork, linger or die, and threads that idle. */
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

SCENARIO(fork)
{
	WALLPROF_STAGE("serve");
	churn(1000, 10);
	const pid_t child = fork();
	churn(child ? 1 : 7, 10);
	if (child)
		waitpid(child, NULL, 0);
}

SCENARIO(killed)
{
	WALLPROF_STAGE("load");
	WALLPROF_SCOPE("row");
	churn(10, 50);
	wallprof_dump();
	churn(123446, 50);
	raise(SIGKILL);
}

/* Until the file appears. */
SCENARIO(linger)
{
	WALLPROF_STAGE("linger");
	for (int i = 0; i < 60000 && access(argument, F_OK) != 0; i++) {
		churn(20000, 64);
		nap(1);
	}
}

SCENARIO(mmap)
{
	memset(mmap(NULL, 96 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 96 << 20);
}

static pthread_barrier_t turn;

static void *idle(void *unused)
{
	churn(1, 10);
	pthread_barrier_wait(&turn);
	pause();
	return unused;
}

/* Prints the resident KiB that each of 500 idle threads takes. */
SCENARIO(idle)
{
	long before, after;
	FILE *file = fopen("/proc/self/statm", "r");
	CHECK(file && setvbuf(file, NULL, _IONBF, 0) == 0 && fscanf(file, "%*d %ld", &before) == 1);
	pthread_barrier_init(&turn, NULL, 501);
	for (int i = 0; i < 500; i++)
		CHECK(pthread_create(&(pthread_t){0}, NULL, idle, NULL) == 0);
	pthread_barrier_wait(&turn);
	rewind(file);
	CHECK(fscanf(file, "%*d %ld", &after) == 1);
	printf("%ld\n", (after - before) * getpagesize() / 1024 / 500);
}

/* For the gate: the argument scales the work. */
SCENARIO(scaled)
{
	const long scale = strtol(argument, NULL, 10);
	{
		WALLPROF_STAGE("steady");
		churn(1000, 32);
	}
	wallprof_stage_begin(scale > 100 ? "new" : "old");
	churn(10 * scale, 32);
	WALLPROF_COUNT("rows", scale);
	nap(scale > 1000 ? 300 : 1);
	wallprof_stage_end();
}
