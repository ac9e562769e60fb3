/* Hooks that a signal handler interrupts, or that run beside other threads. */
#include "scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/time.h>

static sigjmp_buf before_request;
static volatile sig_atomic_t is_armed;

static void jump_back(int number)
{
	siglongjmp(before_request, number);
}

/* A watcher runs inside the hook, so that is where the signal arrives. */
static void raise_once(wallprof_context context, void *unused)
{
	(void)context, (void)unused;
	if (!is_armed)
		return;
	is_armed = false;
	raise(SIGALRM);
}

/* The hook runs far down the stack from where the jump lands. */
__attribute__((noinline)) static void request(void)
{
	volatile char room[8192];
	room[0] = 0;
	is_armed = true;
	wallprof_scope_begin("request");
	CHECK(room[0]);
}

/* The argument says what comes first after the jump. */
SCENARIO(jump)
{
	signal(SIGALRM, jump_back);
	wallprof_context_watch(raise_once, NULL);
	if (!sigsetjmp(before_request, true))
		request();
	if (strcmp(argument, "malloc") == 0)
		churn(1000, 1 << 20);
	WALLPROF_SCOPE("later");
	churn(1000, 100);
}

static int lowest_descriptor;
static atomic_int checks, surprises;

static void check_descriptor(int unused)
{
	(void)unused;
	const int descriptor = dup(STDERR_FILENO);
	surprises += descriptor != lowest_descriptor;
	close(descriptor);
	checks++;
}

enum { CHECKS = 3000, CHECK_EVERY_US = 70 };

static void *keep_checking(void *unused)
{
	while (checks < CHECKS) {
		usleep(CHECK_EVERY_US);
		check_descriptor(0);
	}
	return unused;
}

/* While stages come and go, a "thread" or a "handler" must always get the lowest descriptor. */
SCENARIO(descriptors)
{
	const bool by_thread = strcmp(argument, "thread") == 0;
	const struct itimerval often = {{0, CHECK_EVERY_US}, {0, CHECK_EVERY_US}};
	pthread_t thread;
	lowest_descriptor = dup(STDERR_FILENO);
	close(lowest_descriptor);
	signal(SIGALRM, check_descriptor);
	CHECK(by_thread ? pthread_create(&thread, NULL, keep_checking, NULL) == 0
	                : setitimer(ITIMER_REAL, &often, NULL) == 0);
	while (checks < CHECKS) {
		WALLPROF_STAGE("request");
	}
	CHECK(by_thread ? pthread_join(thread, NULL) == 0
	                : setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
	CHECK(surprises == 0);
}

static sem_t has_worked;

static void *work_and_stay(void *unused)
{
	wallprof_scope_begin("task");
	churn(1, 100);
	wallprof_scope_end();
	sem_post(&has_worked);
	pause();
	return unused;
}

/* All the threads are alive at the end, so none can take over the tables of another. */
SCENARIO(threads)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	sem_init(&has_worked, 0, 0);
	for (long left = strtol(argument, NULL, 10); left--; sem_wait(&has_worked))
		CHECK(pthread_create(&(pthread_t){0}, &small, work_and_stay, NULL) == 0);
}
