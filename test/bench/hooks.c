/* hooks KIND REPEATS: prints the nanoseconds for one use of a hook, the best of 20 rounds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wallprof.h>

long callee(long value);

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

#ifdef __x86_64__
#define READ_CLOCK() __asm__ volatile("rdtsc" ::: "rax", "rdx")
#else
#define READ_CLOCK() now_ns()
#endif

#define LOOP(name, ...)                                                                            \
	__attribute__((noinline)) static void name(long repeats)                                   \
	{                                                                                          \
		for (long i = 0; i < repeats; i++) {                                               \
			__VA_ARGS__;                                                               \
			__asm__ volatile("" ::: "memory");                                         \
		}                                                                                  \
	}
LOOP(empty, (void)i)
LOOP(clocks, READ_CLOCK(); READ_CLOCK())
LOOP(scope, WALLPROF_SCOPE("scope"))
LOOP(leaf, WALLPROF_LEAF("leaf"))
LOOP(count, WALLPROF_COUNT("count", 1))
LOOP(call, callee(i))

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*loop)(long);
	} kinds[] = {{"empty", empty}, {"clocks", clocks}, {"scope", scope},
	             {"leaf", leaf},   {"count", count},   {"call", call}};
	size_t kind = 0;
	while (argc == 3 && kind < 5 && strcmp(kinds[kind].name, argv[1]) != 0)
		kind++;
	const long repeats = strtol(argv[2], NULL, 10) / 20;
	double best = 1e18;
	for (int round = 0; round < 20; round++) {
		const double start = now_ns();
		kinds[kind].loop(repeats);
		const double each = (now_ns() - start) / (double)repeats;
		best = each < best ? each : best;
	}
	printf("%.3f\n", best);
	return 0;
}
