/* Stages, scopes and leaves. */
#include "scenario.h"

#include <pthread.h>
#include <setjmp.h>

SCENARIO(tree)
{
	WALLPROF_STAGE("build");
	churn(10, 100);
	for (int i = 0; i < 3; i++) {
		WALLPROF_SCOPE("parse");
		churn(1000, 24);
		nap(2);
		for (int j = 0; j < 5000; j++) {
			WALLPROF_LEAF("lookup");
			WALLPROF_SCOPE("inner");
			churn(1, 2000);
		}
	}
	WALLPROF_STAGE("nested");
	void *volatile block = realloc(calloc(3, 5), 70000);
	free(block);
}

static void descend(int depth)
{
	WALLPROF_SCOPE("a");
	if (!depth) {
		nap(20);
		return;
	}
	WALLPROF_SCOPE("b");
	descend(depth - 1);
}

SCENARIO(recursion)
{
	descend(3);
	const long depth = strtol(argument, NULL, 10);
	for (long i = 0; i < depth; i++)
		wallprof_scope_begin("deep");
	for (long i = 0; i < depth; i++)
		wallprof_scope_end();
	WALLPROF_SCOPE("after");
}

SCENARIO(unbalanced)
{
	static jmp_buf back;
	wallprof_scope_end();
	wallprof_stage_begin("first");
	wallprof_scope_end();
	wallprof_scope_begin("never ended");
	wallprof_stage_end();
	{
		WALLPROF_STAGE("second");
		if (!setjmp(back)) {
			WALLPROF_SCOPE("jumped out of");
			longjmp(back, 1);
		}
	}
	WALLPROF_STAGE("third");
	churn(7, 8);
}

static pthread_barrier_t turn;

static void *pool_thread(void *unused)
{
	for (int stage = 1; stage <= 2; stage++) {
		pthread_barrier_wait(&turn);
		churn(1000L * stage, 40);
		{
			WALLPROF_SCOPE("job");
			nap(30);
		}
		pthread_barrier_wait(&turn);
	}
	return unused;
}

SCENARIO(pool)
{
	pthread_t ids[4];
	pthread_barrier_init(&turn, NULL, 5);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&ids[i], NULL, pool_thread, NULL) == 0);
	for (int stage = 1; stage <= 2; stage++) {
		wallprof_stage_begin(stage == 1 ? "one" : "two");
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
		wallprof_stage_end();
	}
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

SCENARIO(names)
{
	const char *const names[] = {"other",
	                             "allocation",
	                             "process",
	                             "a b=c%d/e",
	                             "</script><img src=x onerror=alert(1)>",
	                             "=1+1,\"x\"",
	                             "\033[31m\n",
	                             "\xff\xfe",
	                             "日本語;"};
	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		wallprof_stage_begin(names[i]);
		wallprof_spike_begin(names[(i + 1) % 3], 0);
		wallprof_label(names[i]);
		wallprof_count(names[i], 1);
		churn(1, i + 1);
		nap(1);
		wallprof_spike_end();
		wallprof_stage_end();
	}
}

SCENARIO(many)
{
	for (long i = strtol(argument, NULL, 10); i--;) {
		char name[32];
		snprintf(name, sizeof name, "node %ld", i);
		wallprof_scope_begin(name);
		wallprof_scope_end();
	}
}

SCENARIO(rare_leaf)
{
	WALLPROF_LEAF("once");
	nap(20);
}

SCENARIO(categories)
{
	WALLPROF_STAGE("stage");
	{
		WALLPROF_SCOPE("plain");
	}
	{
		WALLPROF_SCOPE_IN("db", "query");
		WALLPROF_CACHE_HIT("query");
		WALLPROF_MARK("moment");
	}
	{
		WALLPROF_BLOCKED("query");
		nap(10);
	}
	{
		WALLPROF_CACHE_LOAD("query");
		nap(5);
	}
	WALLPROF_IDLE();
	nap(20);
}

SCENARIO(spikes)
{
	for (int frame = 0; frame < 40; frame++) {
		WALLPROF_SPIKE("frame", 1000);
		wallprof_label(frame == 7 ? "request 7" : "another");
		{
			WALLPROF_SCOPE("first");
			churn(3, 8);
			nap(frame == 7 ? 200 : 1);
		}
		for (int i = 0; frame == 7 && i < 5000; i++) {
			char name[32];
			snprintf(name, sizeof name, "child %d",
			         i % (int)strtol(argument, NULL, 10));
			wallprof_scope_begin(i == 2500 ? "costly" : name);
			if (i == 2500)
				nap(50);
			wallprof_scope_end();
		}
		WALLPROF_SCOPE("last");
	}
	WALLPROF_SPIKE("calm", 100000000);
}

SCENARIO(trace)
{
	WALLPROF_STAGE("all");
	for (long i = strtol(argument, NULL, 10); i--;) {
		WALLPROF_SCOPE("step");
	}
	WALLPROF_MARK("done");
}

SCENARIO(rss)
{
	WALLPROF_STAGE("grow");
	WALLPROF_SCOPE("touch");
	static char *volatile kept;
	memset(kept = malloc(32 << 20), 1, 32 << 20);
}
