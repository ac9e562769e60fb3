/* Programs whose resident memory has a planted course over time. */
#include "scenario.h"

#include "planted.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

SITE void *tooth(void)
{
	return kept = touched(4 * (size_t)STEP_BYTES);
}

/* 25 MiB a second leak for a second. The argument says what else happens. */
SCENARIO(leaks)
{
	static void *leaked[STEPS], *teeth[STEPS];
	const int period = 12;
	if (strstr(argument, "thread"))
		CHECK(pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL) == 0);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		leaked[step] = strstr(argument, "not") ? NULL : leak();
		teeth[step % period] = strstr(argument, "sawtooth") ? tooth() : NULL;
		for (int i = 0; step % period == period - 1 && i < period; i++)
			free(teeth[i]);
	}
	if (strstr(argument, "killed"))
		raise(SIGKILL);
	for (int step = 0; strstr(argument, "tidy") && step < STEPS; step++)
		free(leaked[step]);
}

/* This plays a kernel that swaps each leaked block out. The argument stands in for its status file.
 */
SCENARIO(leaks_into_swap)
{
	const int fd = open(argument, O_WRONLY);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		const uintptr_t block = (uintptr_t)leak();
		CHECK(madvise((void *)((block + PAGE) & -(uintptr_t)PAGE), STEP_BYTES - PAGE,
		              MADV_DONTNEED) == 0);
		CHECK(lseek(fd, 0, SEEK_SET) == 0);
		dprintf(fd, "\nVmHWM: 3000 kB\nVmRSS: 3000 kB\nVmSwap: %8d kB\n",
		        (step + 1) * (STEP_BYTES >> 10));
	}
}

SCENARIO(fills_a_pool)
{
	char *pool = mapped(1024 * MIB, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		touch(pool + (size_t)step * STEP_BYTES, STEP_BYTES, PAGE);
		churn(1, 10);
	}
}

SCENARIO(grows_by_copying)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		void *const old = kept;
		kept = touched((size_t)(step + 1) * STEP_BYTES / 2);
		free(old);
	}
}

/* libc's own mmap() is not interposed. */
SCENARIO(leaks_unseen)
{
	__typeof__(mmap) *const unseen = dlsym(dlopen("libc.so.6", RTLD_LAZY), "mmap");
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		touch(unseen(NULL, STEP_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		      STEP_BYTES, PAGE);
		churn(1, 10);
	}
}

/* It writes to the first half of each mapping, and only reads the rest. */
SCENARIO(leaks_copies_of_a_file)
{
	const int fd = memfd_create("planted", 0);
	CHECK(ftruncate(fd, 2 * (off_t)STEP_BYTES) == 0);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		char *bytes = mapped(2 * (size_t)STEP_BYTES, MAP_PRIVATE, fd);
		touch(bytes, STEP_BYTES, PAGE);
		(void)((volatile char *)bytes)[2 * STEP_BYTES - 1];
	}
}

/* No call shows when the pages of its block come. The argument is the block's size in MiB. */
SCENARIO(fills_a_block)
{
	kept = malloc(strtoul(argument, NULL, 10) * MIB);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		touch((char *)kept + (size_t)step * STEP_BYTES, STEP_BYTES, PAGE);
	}
	free(kept);
}

SCENARIO(fills_a_block_after_a_while)
{
	nap(250);
	scenario_fills_a_block(argument);
}

/* A leak goes on beside a table that is loaded late, at the step that the argument gives. */
SCENARIO(loads_late)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		leak();
		if (step == strtol(argument, NULL, 10))
			kept = touched(48 * MIB);
		churn(1, 10);
	}
}

SCENARIO(is_killed_as_it_rises)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		if (step >= STEPS * 7 / 8)
			kept = touched(4 * MIB);
		churn(1, 10);
	}
	raise(SIGKILL);
}

SCENARIO(loads_and_is_killed)
{
	load_table();
	raise(SIGKILL);
}
