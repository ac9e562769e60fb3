/* `pauses THREADS`: the first thread allocates and watches the clock, and the others sleep. At each
 * SIGUSR1 it prints the longest time, in ms, for which it has not run. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t is_asked;

static void ask(int signal)
{
	is_asked = signal;
}

static double now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, ask);
	for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 1; i > 1; i--)
		pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL);
	for (double last = now_ms(), longest = 0;;) {
		void *volatile block = malloc(100);
		free(block);
		for (volatile int i = 0; i < 100; i++)
			continue;
		const double now = now_ms();
		longest = now - last > longest ? now - last : longest;
		last = now;
		if (is_asked) {
			dprintf(1, "%f\n", longest);
			longest = is_asked = 0;
		}
	}
}
