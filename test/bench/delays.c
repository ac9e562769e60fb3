/* An allocator that spends known time, as a library (-DPLUGIN), and a program that uses it.
 * `delays constant|heavy|periodic|contended` prints the nanoseconds that the allocator spent, by
 * its own account: time on a CPU, and time waiting for its lock. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void set_pattern(char first, char fourth);
uint64_t spent_by_thread(void);

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A jump of the clock is time spent off the CPU, and does not count. */
static uint64_t spin(uint64_t ns)
{
	uint64_t done = 0, last = now_ns(), step = 0;
	while (done < ns) {
		const uint64_t now = now_ns();
		step = now - last < 50000 ? now - last : step;
		done += step;
		last = now;
	}
	return done + (step < 100 ? step : 0); /* half a reading at each end */
}

#ifdef PLUGIN

void *__libc_malloc(size_t size);

static enum { NONE, CONSTANT, HEAVY, PERIODIC, CONTENDED } pattern;
static __thread __attribute__((tls_model("initial-exec"))) uint64_t spent, calls, state;
static __thread __attribute__((tls_model("initial-exec"))) void *block;

void set_pattern(char first, char fourth)
{
	pattern = first == 'h'    ? HEAVY
	          : first == 'p'  ? PERIODIC
	          : fourth == 't' ? CONTENDED
	                          : CONSTANT;
}

uint64_t spent_by_thread(void)
{
	return spent;
}

static uint64_t wait_and_hold(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const uint64_t start = now_ns();
	pthread_mutex_lock(&lock);
	const uint64_t waited = now_ns() - start, held = spin(1000), releasing = now_ns();
	pthread_mutex_unlock(&lock);
	return waited + held + now_ns() - releasing;
}

void *malloc(size_t size)
{
	if (pattern == NONE || size != 24)
		return __libc_malloc(size);
	state = (state ? state : now_ns()) * 6364136223846793005 + 1442695040888963407;
	if (pattern == CONTENDED)
		spent += wait_and_hold();
	else if (pattern == HEAVY)
		spent += spin((state >> 33) % 100 ? 500 : 50000);
	else
		spent += spin(pattern == CONSTANT ? 2000 : ++calls % 64 ? 500 : 32000);
	return block ? block : (block = __libc_malloc(size));
}

#else

static void *work(void *total)
{
	for (int i = 0; i < 40000; i++) {
		void *volatile block = malloc(24);
		(void)block;
		spin(1000 +
		     now_ns() * 7919 % 4000); /* at random, or two threads would fall into step */
	}
	__atomic_fetch_add((uint64_t *)total, spent_by_thread(), __ATOMIC_RELAXED);
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t total = 0;
	pthread_t other;
	if (argc != 2)
		return 2;
	set_pattern(argv[1][0], argv[1][3]);
	const int contended = argv[1][3] == 't' && pthread_create(&other, NULL, work, &total) == 0;
	work(&total);
	if (contended)
		pthread_join(other, NULL);
	printf("%lu\n", total);
	return 0;
}

#endif
