/* Memory of known size, and leaks of known rate. Include this after scenario.h. */
#pragma once

#include "blocks.h"

#include <sys/mman.h>

#define SITE __attribute__((noinline, noclone, unused)) static

static void *volatile kept;

static inline __attribute__((always_inline)) char *mapped(size_t size, int flags, int fd)
{
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	CHECK(bytes != MAP_FAILED);
	madvise(bytes, size, MADV_NOHUGEPAGE);
	return bytes;
}

static inline void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

enum { STEPS = 100, STEP_BYTES = 256 << 10 };

SITE void *leak(void)
{
	touch(kept = malloc(STEP_BYTES), STEP_BYTES, PAGE);
	return kept;
}

/* Steps keep to the clock, so that a busy machine cannot bend the trend. */
static inline void wait_for_step(int step)
{
	static struct timespec start;
	if (!step)
		clock_gettime(CLOCK_MONOTONIC, &start);
	const long ns = start.tv_nsec + step * 10000000L;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
	                &(struct timespec){start.tv_sec + ns / 1000000000, ns % 1000000000}, NULL);
}

SITE char *load_table(void)
{
	touch(kept = malloc(48 * MIB), 48 * MIB, PAGE);
	return kept;
}
