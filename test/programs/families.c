/* Processes that share, copy and hand over planted memory. */
#include "scenario.h"

#include "planted.h"

#include <sys/wait.h>

static void leak_steadily(void)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		leak();
	}
}

SCENARIO(child_touches_first)
{
	kept = aligned_alloc(PAGE, 16 * MIB);
	madvise(kept, 16 * MIB, MADV_NOHUGEPAGE);
	if (fork() == 0) {
		touch(kept, 16 * MIB, PAGE);
		exit(0);
	}
	wait(NULL);
}

/* Three workers each have 24 MiB: shared memory of their own, or a block, briefly and in turn. */
SCENARIO(separate_workers)
{
	for (int worker = 0; worker < 3; worker++) {
		if (fork())
			continue;
		nap(argument ? 0 : 300 * worker);
		if (argument)
			touch(mapped(24 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), 24 * MIB, PAGE);
		else
			free(touched(24 * MIB));
		nap(argument ? 600 : 900 - 300 * worker);
		exit(0);
	}
	while (wait(NULL) > 0)
		;
}

/* Three workers share a table. With the argument "write" each copies it, and with "leak" the last
 * one leaks, and prints its id. */
SCENARIO(workers)
{
	char *table = load_table();
	for (int worker = 0; worker < 3; worker++) {
		if (fork())
			continue;
		if (strcmp(argument, "write") == 0)
			touch(table, 48 * MIB, PAGE);
		if (strcmp(argument, "leak") == 0 && worker == 2) {
			dprintf(1, "%d\n", getpid());
			leak_steadily();
		} else {
			nap(900);
		}
		free(table);
		exit(0);
	}
	while (wait(NULL) > 0)
		;
}

/* One worker comes to use a shared pool. With an argument another leaks, slower but for longer. */
SCENARIO(shared_pool)
{
	char *pool = mapped(32 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (argument && fork() == 0) {
		dprintf(1, "%d\n", getpid());
		leak_steadily();
		exit(0);
	}
	if (fork() == 0) {
		for (int step = 0; step < STEPS / 2; step++) {
			wait_for_step(step);
			touch(pool + (size_t)step * 2 * STEP_BYTES, 2 * (size_t)STEP_BYTES, PAGE);
			churn(1, 10);
		}
		exit(0);
	}
	while (wait(NULL) > 0)
		;
}

/* The child lives until its parent has written to all of the table. With an argument, the parent
 * frees it and loads another. */
SCENARIO(parent_writes)
{
	int ends[2];
	char *table = load_table();
	CHECK(pipe(ends) == 0);
	if (fork() == 0)
		exit(read(ends[0], &(char){0}, 1) != 1);
	if (argument) {
		free(table);
		load_table();
	} else {
		touch(table, 48 * MIB, PAGE);
	}
	CHECK(write(ends[1], "", 1) == 1);
	wait(NULL);
}

/* A child fills shared memory and ends, and only then does its parent read it. */
SCENARIO(hands_over)
{
	const volatile char *bytes = mapped(48 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (fork() == 0) {
		touch((char *)bytes, 48 * MIB, PAGE);
		exit(0);
	}
	wait(NULL);
	for (size_t at = 0; at < 48 * MIB; at += PAGE)
		(void)bytes[at];
}

SCENARIO(workers_in_turn)
{
	for (int worker = 0; worker < 4; worker++) {
		if (fork() == 0)
			exit(load_table() == NULL);
		wait(NULL);
	}
}
