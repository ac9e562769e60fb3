/* An allocator that spends known time, as a library (-DPLUGIN), and a program that uses it.
 * `delays PATTERN` prints the nanoseconds that the allocator spent, by its own
 * account: time on a CPU, and time waiting for its lock. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum pattern { NONE, CONSTANT, HEAVY, PERIODIC, STALLS, SLEEPS, CONTENDED, PATTERNS };

void set_pattern(enum pattern chosen);
uint64_t spent_by_thread(void);
uint64_t spin(uint64_t ns, uint64_t *clock);

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#ifdef PLUGIN

void *__libc_malloc(size_t size);

static enum pattern pattern;
static uint64_t edge_ns; /* the part of a call that lies outside its own clock readings */
static __thread __attribute__((tls_model("initial-exec"))) uint64_t spent, calls, state;
static __thread __attribute__((tls_model("initial-exec"))) void *block;
static __thread __attribute__((tls_model("initial-exec"))) long switches;

uint64_t spent_by_thread(void)
{
	return spent;
}

/* Whether a jump of the clock was time off the CPU, and not just an interrupt. */
static int was_away(uint64_t jump)
{
	struct rusage usage;
	const long before = switches;
	getrusage(RUSAGE_THREAD, &usage);
	switches = usage.ru_nivcsw;
	return switches != before || jump > 100000;
}

/* Returns the time that it spent on a CPU. */
uint64_t spin(uint64_t ns, uint64_t *clock)
{
	uint64_t done = 0;
	for (int jumped = 0; done < ns || jumped;) {
		const uint64_t now = now_ns();
		jumped = now - *clock > 4000; /* then one more step, for the time of was_away() */
		if (!jumped || !was_away(now - *clock))
			done += now - *clock;
		*clock = now;
	}
	return done;
}

static uint64_t wait_and_hold(uint64_t start)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	uint64_t clock = now_ns();
	const uint64_t waited = clock - start, held = spin(1000, &clock);
	pthread_mutex_unlock(&lock);
	/* A thread that wakes another may lose its CPU to it. */
	return waited + held + spin(1, &clock);
}

__attribute__((noinline)) static void delay(void)
{
	uint64_t clock = now_ns();
	state = (state ? state : clock) * 6364136223846793005 + 1442695040888963407;
	if (pattern == CONTENDED)
		spent += wait_and_hold(clock);
	else if (pattern == HEAVY)
		spent += spin((state >> 33) % 100 ? 500 : 50000, &clock);
	else if (pattern == STALLS)
		spent += spin(++calls % 7000 ? 100 : 10000000, &clock);
	else if (pattern == PERIODIC)
		spent += spin(++calls % 64 ? 500 : 32000, &clock);
	else
		spent += spin(2000, &clock);
	spent += edge_ns;
}

void set_pattern(enum pattern chosen)
{
	enum { ROUNDS = 50, CALLS = 8 };
	uint64_t least = UINT64_MAX;
	pattern = CONSTANT;
	for (int round = 0; round < ROUNDS; round++) {
		const uint64_t start = now_ns();
		for (int i = 0; i < CALLS; i++)
			delay();
		const uint64_t edge = (now_ns() - start - spent) / CALLS;
		least = edge < least ? edge : least;
		spent = 0;
	}
	edge_ns = least;
	pattern = chosen;
}

void *malloc(size_t size)
{
	if (pattern == NONE || size != 24)
		return __libc_malloc(size);
	delay();
	return block ? block : (block = __libc_malloc(size));
}

#else

static int sleeps;

static void *work(void *total)
{
	for (int i = 0; i < 40000; i++) {
		if (sleeps && i % 200 == 0)
			nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
		void *volatile block = malloc(24);
		(void)block;
		/* At random, or two threads would fall into step. */
		uint64_t clock = now_ns();
		spin(1000 + clock * 7919 % 4000, &clock);
	}
	__atomic_fetch_add((uint64_t *)total, spent_by_thread(), __ATOMIC_RELAXED);
	return NULL;
}

int main(int argc, char **argv)
{
	static const char *const names[PATTERNS] = {"",       "constant", "heavy",    "periodic",
	                                            "stalls", "sleeps",   "contended"};
	enum pattern pattern = CONTENDED;
	uint64_t total = 0;
	pthread_t other;
	while (argc == 2 && pattern != NONE && strcmp(names[pattern], argv[1]) != 0)
		pattern--;
	if (argc != 2 || pattern == NONE)
		return 2;
	set_pattern(pattern);
	sleeps = pattern == SLEEPS;
	const int contended =
	        pattern == CONTENDED && pthread_create(&other, NULL, work, &total) == 0;
	work(&total);
	if (contended)
		pthread_join(other, NULL);
	printf("%lu\n", total);
	return 0;
}

#endif
