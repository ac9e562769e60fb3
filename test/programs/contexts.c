/* Counters, reset and dump, and contexts. */
#include "scenario.h"

#include <pthread.h>
#include <ucontext.h>

static void in_threads(int count, void *(*routine)(void *), const void *argument)
{
	pthread_t ids[8];
	for (int i = 0; i < count; i++)
		CHECK(pthread_create(&ids[i], NULL, routine, (void *)argument) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
}

static void *count(void *unused)
{
	for (int i = 1; i <= 1000; i++) {
		WALLPROF_COUNT("cache.hits", 3);
		WALLPROF_COUNT("cache.misses", 1);
		WALLPROF_VALUE("visited", i);
		WALLPROF_HIGH_WATER("depth", i % 77);
		WALLPROF_COUNT_KEY("retries", i % 3 * 11 - 2, 1);
	}
	WALLPROF_COUNT("huge", UINT64_MAX / 3);
	return unused;
}

SCENARIO(counters)
{
	in_threads(4, count, NULL);
}

static pthread_barrier_t turn;

static void *warm_then_work(void *unused)
{
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < (round ? 10 : 5000); i++) {
			WALLPROF_SCOPE("work");
			WALLPROF_COUNT("items", 1);
			churn(1, 100);
		}
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	}
	return unused;
}

SCENARIO(reset)
{
	pthread_t id;
	pthread_barrier_init(&turn, NULL, 2);
	CHECK(pthread_create(&id, NULL, warm_then_work, NULL) == 0);
	{
		WALLPROF_STAGE("warm-up");
		nap(5);
	}
	pthread_barrier_wait(&turn);
	wallprof_reset();
	for (int i = 0; i < 2; i++)
		pthread_barrier_wait(&turn);
	wallprof_dump();
	wallprof_dump();
	if (argument)
		CHECK(system(argument) == 0);
	pthread_barrier_wait(&turn);
	pthread_join(id, NULL);
	WALLPROF_COUNT("items", 1);
}

static void expect_path(wallprof_context context, const char *expected)
{
	const char *names[8];
	char path[128] = "";
	const size_t depth = wallprof_context_names(context, names, 8);
	for (size_t i = 0; i < depth; i++)
		snprintf(path + strlen(path), sizeof path - strlen(path), "/%s", names[i]);
	if (strcmp(path, expected) != 0)
		dprintf(2, "%s is not %s\n", path, expected);
	CHECK(strcmp(path, expected) == 0);
}

static void *deferred(void *context)
{
	WALLPROF_UNDER(context);
	churn(5, 16);
	nap(30);
	WALLPROF_SCOPE("task");
	expect_path(wallprof_context_capture(), "/app/submit/task");
	return NULL;
}

SCENARIO(deferred)
{
	wallprof_context captured;
	WALLPROF_STAGE("app");
	{
		WALLPROF_SCOPE("submit");
		captured = wallprof_context_capture();
	}
	in_threads(4, deferred, captured);
	WALLPROF_SCOPE("loop");
	{
		WALLPROF_APPEND(captured);
		expect_path(wallprof_context_capture(), "/app/loop/submit");
	}
	{
		WALLPROF_UNDER(NULL);
		expect_path(wallprof_context_capture(), "");
	}
	{
		WALLPROF_ONCE("tables");
		churn(9, 16);
	}
	expect_path(wallprof_context_capture(), "/app/loop");
}

static ucontext_t scheduler, fiber;

static void yield(ucontext_t *from, ucontext_t *to)
{
	const wallprof_context saved = wallprof_context_switch(NULL);
	swapcontext(from, to);
	wallprof_context_switch(saved);
}

static void fiber_body(void)
{
	WALLPROF_SCOPE("fiber");
	WALLPROF_SCOPE("fiber");
	churn(1, 16);
	yield(&fiber, &scheduler);
	churn(2, 16);
}

SCENARIO(fibers)
{
	static char stack[1 << 16];
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	fiber.uc_link = &scheduler;
	makecontext(&fiber, fiber_body, 0);
	WALLPROF_STAGE("scheduler");
	yield(&scheduler, &fiber);
	churn(10, 16);
	yield(&scheduler, &fiber);
}

static void remember(wallprof_context now, void *latest)
{
	*(wallprof_context *)latest = now;
}

SCENARIO(watcher)
{
	wallprof_context latest = NULL;
	wallprof_context_watch(remember, &latest);
	WALLPROF_SCOPE("outer");
	for (int i = 0; i < 200; i++) {
		{
			WALLPROF_LEAF("inner");
			expect_path(latest, "/outer/inner");
		}
		expect_path(latest, "/outer");
	}
	wallprof_context_watch(NULL, NULL);
}
