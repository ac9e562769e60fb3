/* A test program is a set of scenarios, and runs the one that its first argument names. */
#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wallprof.h>

#define CHECK(c) ((c) ? (void)0 : (dprintf(2, "line %d failed: %s\n", __LINE__, #c), _exit(1)))

/* Found by dlsym, so programs are linked with -rdynamic. */
#define SCENARIO(name)                                                                             \
	void scenario_##name(const char *argument);                                                \
	void scenario_##name(__attribute__((unused)) const char *argument)

static inline __attribute__((always_inline)) void churn(long count, size_t size)
{
	while (count-- > 0) {
		void *volatile block = malloc(size);
		free(block);
	}
}

/* Makes one request in each of this many new nodes, so that the record and the log grow. */
static inline void allocate_in_nodes(int count)
{
	for (int i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof name, "node %d", i);
		wallprof_scope_begin(name);
		churn(1, 100);
		wallprof_scope_end();
	}
}

/* Sleeps at least this long, so tests may rely on lower bounds. */
static inline void nap(long ms)
{
	const struct timespec length = {ms / 1000, ms % 1000 * 1000000};
	nanosleep(&length, NULL);
}

int main(int argc, char **argv)
{
	char name[64];
	snprintf(name, sizeof name, "scenario_%s", argc > 1 ? argv[1] : "");
	void (*scenario)(const char *) = (void (*)(const char *))dlsym(RTLD_DEFAULT, name);
	CHECK(scenario);
	scenario(argv[2]);
	return 0;
}
