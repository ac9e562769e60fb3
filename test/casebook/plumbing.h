/* What the programs of the casebook share. README.md describes a case. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

static bool fixed, skips_work;

static inline void start(int argc, char **argv)
{
	fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
	skips_work = getenv("SKIP_WORK") != NULL;
}

/* The compiler may drop a block that nothing reads. */
static inline void use(const void *block)
{
	__asm__ volatile("" : : "r"(block) : "memory");
}

static inline void require(bool condition)
{
	if (!condition)
		abort();
}

static inline void fill(void *block, size_t size)
{
	require(block && block != MAP_FAILED);
	memset(block, 1, size);
	use(block);
}

/* The program's other work: a fixed amount of computing, which takes roughly this long. */
static inline void work(long microseconds)
{
	uint64_t hash = 1;
	for (long i = skips_work ? 0 : microseconds * 600; i > 0; i--) {
		hash ^= hash << 13;
		hash ^= hash >> 7;
		hash ^= hash << 17;
		__asm__ volatile("" : "+r"(hash));
	}
}

static inline long kernel_figure(const char *path, const char *key)
{
	char line[256];
	long kib = 0;
	FILE *file = fopen(path, "r");
	require(file != NULL);
	while (fgets(line, sizeof line, file))
		if (strncmp(line, key, strlen(key)) == 0)
			kib = strtol(line + strlen(key), NULL, 10);
	fclose(file);
	return kib * 1024;
}

/* Each process calls this once, when its work is done and before it tidies up. */
static inline void report(void)
{
	printf("peak_rss %ld\nfinal_rss %ld\ntotal_pss %ld\n",
	       kernel_figure("/proc/self/status", "VmHWM:"),
	       kernel_figure("/proc/self/status", "VmRSS:"),
	       kernel_figure("/proc/self/smaps_rollup", "Pss:"));
	fflush(stdout);
}

static inline void run_threads(int count, void *(*body)(void *))
{
	pthread_t threads[16];
	for (intptr_t i = 0; i < count; i++)
		require(pthread_create(&threads[i], NULL, body, (void *)i) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* All processes report while all are alive, or their shares of PSS would not add up. */
static inline void report_together(pthread_barrier_t *barrier)
{
	pthread_barrier_wait(barrier);
	report();
	pthread_barrier_wait(barrier);
}

static inline void run_processes(int count, void (*body)(int))
{
	pthread_barrier_t *barrier = (pthread_barrier_t *)mmap(
	        NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t shared;
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(barrier, &shared, count + 1);
	for (int i = 0; i < count; i++) {
		pid_t child = fork();
		require(child >= 0);
		if (child == 0) {
			body(i);
			report_together(barrier);
			exit(0);
		}
	}
	report_together(barrier);
	for (int status; wait(&status) > 0;)
		require(status == 0);
}
