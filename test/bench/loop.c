/* loop PAIRS [THREADS [SIZE]]: nothing but malloc and free. Prints CPU nanoseconds per pair. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long pairs, size;

static void *work(void *unused)
{
	for (long i = 0; i < pairs; i++) {
		void *volatile block = malloc((size_t)(size ? size : 16 + (i & 7) * 16));
		free(block);
	}
	return unused;
}

static double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	static pthread_t ids[64];
	const long threads = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	const long total = strtol(argv[1], NULL, 10);
	pairs = total / (threads ? threads : 1);
	size = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	const double start = cpu_ns();
	for (long i = 0; i < threads; i++)
		pthread_create(&ids[i], NULL, work, NULL);
	for (long i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	if (!threads)
		work(NULL);
	printf("%.3f\n", (cpu_ns() - start) / (double)total);
	return 0;
}
