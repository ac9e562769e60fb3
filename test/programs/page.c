/* A program that fills every part of the report page. Some of its names are markup. */
#include "scenario.h"

#include "blocks.h"

#include <signal.h>
#include <sys/mman.h>

#define SITE __attribute__((noinline)) static

static void *volatile kept;

/* The count keeps the compiler from making one function of them. */
#define DEFINE_SITE(id)                                                                            \
	SITE void fill_##id(void)                                                                  \
	{                                                                                          \
		static volatile int calls;                                                         \
		calls++;                                                                           \
		kept = touched(MIB / 4);                                                           \
	}
#define CALL_SITE(id) fill_##id();
#define TIMES_4(X, id) X(id##0) X(id##1) X(id##2) X(id##3)
#define TIMES_16(X, id) TIMES_4(X, id##0) TIMES_4(X, id##1) TIMES_4(X, id##2) TIMES_4(X, id##3)
#define TIMES_64(X, id) TIMES_16(X, id##0) TIMES_16(X, id##1) TIMES_16(X, id##2) TIMES_16(X, id##3)
#define TIMES_256(X) TIMES_64(X, 0) TIMES_64(X, 1) TIMES_64(X, 2) TIMES_64(X, 3)
TIMES_256(DEFINE_SITE)

/* It has the most bytes, and costs less time than any of the 256 above. */
SITE void reserve(void)
{
	kept = malloc(96 * MIB);
}

SITE void leak(void);

SITE void parse(void)
{
	WALLPROF_SCOPE("parse");
	churn(20000, 100);
}

SITE void load(void)
{
	WALLPROF_STAGE("<img src=load>");
	reserve();
	TIMES_256(CALL_SITE)
}

SITE void request(int number)
{
	WALLPROF_SPIKE("request", 55000);
	parse();
	leak();
	WALLPROF_BLOCKED("database");
	nap(number == 7 ? 70 : 40);
}

SCENARIO(server)
{
	load();
	{
		WALLPROF_STAGE("serve");
		for (int i = 0; i < 64; i++)
			request(i);
	}
	WALLPROF_IDLE();
	nap(10);
}

SITE void shared_by_three_callers(int count, size_t size)
{
	for (int i = 0; i < count; i++)
		kept = malloc(size);
}

#define DEFINE_CALLER(name, count, size)                                                           \
	SITE void name(void)                                                                       \
	{                                                                                          \
		shared_by_three_callers(count, size);                                              \
		kept = NULL;                                                                       \
	}
DEFINE_CALLER(with_the_heaviest_stack, 3, 1000)
DEFINE_CALLER(with_the_most_bytes, 2, 1000)
DEFINE_CALLER(with_the_most_calls, 100, 1)

SITE void leak_addresses(void)
{
	kept = malloc(8 * MIB);
}

SITE void map_pages(void)
{
	touch(mmap(NULL, MIB / 4, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	      MIB / 4, PAGE);
}

/* It leaks 64 MiB of blocks, 16 of mappings and 512 that it never touches. An argument kills it. */
SCENARIO(leaks)
{
	with_the_heaviest_stack();
	with_the_most_bytes();
	with_the_most_bytes();
	with_the_most_calls();
	for (int i = 0; i < 64; i++) {
		leak();
		leak_addresses();
		map_pages();
		nap(16);
	}
	if (argument)
		raise(SIGKILL);
}

#line 1 "<img src=x onerror=alert(2)>.c"
SITE void leak(void)
{
	kept = touched(MIB);
}
