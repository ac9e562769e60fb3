/* Scenarios for the kernel's tick. With -DPLUGIN this is an allocator in which requests of a
 * special size take STALL_MS of CPU time, under a lock that those of another size wait for. */
enum { STALLING_SIZE = 777, WAITING_SIZE = 778, STALL_MS = 40 };

#ifdef PLUGIN

#include <pthread.h>
#include <time.h>

void *__libc_malloc(size_t size);

static long cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void *malloc(size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	if (size == STALLING_SIZE || size == WAITING_SIZE) {
		pthread_mutex_lock(&lock);
		for (const long start = cpu_ms();
		     size == STALLING_SIZE && cpu_ms() < start + STALL_MS;)
			continue;
		pthread_mutex_unlock(&lock);
	}
	return __libc_malloc(size);
}

#else

#include "scenario.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

static volatile int is_done;

__attribute__((noinline)) static void stall(void)
{
	churn(1, STALLING_SIZE);
}

SCENARIO(stalls)
{
	wallprof_stage_begin("calm");
	churn(300000, 40);
	wallprof_stage_end();
	WALLPROF_STAGE("stalls");
	for (int i = 0; i < 6; i++) {
		churn(50000, 40);
		stall();
	}
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void clear_buffers(int sleeps)
{
	CHECK(pthread_create(&(pthread_t){0}, NULL, idle, NULL) == 0);
	while (clock() < CLOCKS_PER_SEC / 2) {
		void *volatile block = calloc(8 << 20, 1);
		free(block);
		if (sleeps)
			usleep(500);
	}
}

SCENARIO(own_sleeps)
{
	clear_buffers(1);
}

SCENARIO(stopped)
{
	const pid_t parent = getpid();
	if (fork() == 0) {
		for (int i = 0; i < 10; i++) {
			nap(10);
			kill(parent, SIGSTOP);
			nap(100);
			kill(parent, SIGCONT);
		}
		_exit(0);
	}
	clear_buffers(0);
	CHECK(wait(NULL) > 0);
}

static void *wait_for_lock(void *unused)
{
	WALLPROF_STAGE("waiter");
	while (!is_done)
		churn(1, WAITING_SIZE);
	return unused;
}

SCENARIO(waits)
{
	pthread_t waiter;
	CHECK(pthread_create(&waiter, NULL, wait_for_lock, NULL) == 0);
	for (int i = 0; i < 10; i++) {
		nap(1);
		stall();
	}
	is_done = 1;
	CHECK(pthread_join(waiter, NULL) == 0);
}

static void churn_for_a_while(const char *stage)
{
	wallprof_stage_begin(stage);
	for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
		churn(10000, 2000);
	wallprof_stage_end();
}

/* Descriptor 5 is another time namespace. */
SCENARIO(leaves_namespace)
{
	churn_for_a_while("before");
	CHECK(setns(5, CLONE_NEWTIME) == 0);
	churn_for_a_while("after");
}

SCENARIO(appends)
{
	char *volatile text = NULL;
	for (size_t size = 64; size <= 64000000; size += 64) {
		text = realloc(text, size);
		text[size - 1] = 1;
	}
	free(text);
}

#endif
