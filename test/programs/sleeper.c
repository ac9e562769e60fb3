/* An allocator whose time is known, as a library (-DPLUGIN), and a program that uses it. The
 * allocator sleeps in requests of a special size, so its time has a floor on any machine.
 *
 * The program makes CALLS requests that sleep for NAP_NS each, and prints as JSON what its own
 * clock read. It fails if it was preempted meanwhile, since wallprof then corrects or drops a
 * sample. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <wallprof.h>

enum { NAPPING_SIZE = 777, CALLS = 200, NAP_NS = 300000 };

static void nap(void)
{
	nanosleep(&(struct timespec){0, NAP_NS}, NULL);
}

#ifdef PLUGIN

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	if (size == NAPPING_SIZE)
		nap();
	return __libc_malloc(size);
}

#else

static void *volatile block;

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static long preemptions(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

int main(void)
{
	int64_t total = 0, longest = 0;
	/* Without slack a nap is nearer to its floor, which makes the bounds tighter. */
	prctl(PR_SET_TIMERSLACK, 1);
	wallprof_stage_begin("naps");
	nap();
	const long before = preemptions();
	for (int i = 0; i < CALLS; i++) {
		const int64_t start = now_ns();
		block = malloc(NAPPING_SIZE);
		const int64_t took = now_ns() - start;
		total += took;
		longest = took > longest ? took : longest;
		/* This time is not the allocator's. */
		nap();
	}
	const int preempted = preemptions() != before;
	wallprof_stage_end();
	printf("{\"calls\": %d, \"nap_ns\": %d, \"total_ns\": %ld, \"longest_ns\": %ld}\n", CALLS,
	       NAP_NS, total, longest);
	return preempted;
}

#endif
