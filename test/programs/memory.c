/* Programs whose memory is planted: what is live, held and mapped, what grows, and what pins it. */
#include "scenario.h"

#include "blocks.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#define SITE __attribute__((noinline, noclone)) static

static void *volatile kept;

/* The names must differ in their code too, or the compiler would make one function of them. */
#define DEFINE_SITE(name)                                                                          \
	SITE void *name(size_t size)                                                               \
	{                                                                                          \
		static volatile int calls;                                                         \
		calls++;                                                                           \
		return kept = touched(size);                                                       \
	}
DEFINE_SITE(load_table)
DEFINE_SITE(fill_cache)
DEFINE_SITE(leak)
DEFINE_SITE(temporary)
DEFINE_SITE(pin)
DEFINE_SITE(innocent)

/* 48 MiB are live, 32 are mapped, and a large calloc is never touched. */
SCENARIO(parts)
{
	for (int i = 0; i < 16; i++)
		load_table(MIB);
	for (size_t i = 0; i < 32 * MIB / 2048; i++)
		load_table(2048);
	kept = calloc(256, MIB);
	touch(mmap(NULL, 32 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	      32 * MIB, PAGE);
}

/* The peak has 96 MiB more that are live. They are freed when the file `argument` appears. */
SCENARIO(passing_peak)
{
	void *block = temporary(96 * MIB);
	while (access(argument, F_OK) != 0)
		nap(10);
	free(block);
}

/* The leak takes 64 MiB at a steady pace, beside a table of 96 and a cache of 16. */
SCENARIO(growth)
{
	enum { STEPS = 256, SLOTS = 64, SIZE = 256 << 10 };
	static void *cache[SLOTS];
	load_table(96 * MIB);
	for (int i = 0; i < SLOTS; i++)
		cache[i] = fill_cache(SIZE);
	for (int i = 0; i < STEPS; i++) {
		leak(SIZE);
		free(cache[i % SLOTS]);
		cache[i % SLOTS] = fill_cache(SIZE);
		nap(4);
	}
}

/* Its time is nearly all sleep, so the leak is all that there is to say. */
SCENARIO(slow_leak)
{
	for (int i = 0; i < 256; i++) {
		leak(256 << 10);
		nap(8);
	}
}

/* One block in 64 outlives its neighbours, and keeps about 126 MiB from going back. A dense table
 * of blocks of the same size keeps nothing. */
SCENARIO(pinned)
{
	enum { BLOCKS = 1 << 19, SIZE = 256 - sizeof(size_t), SPACING = 64 };
	void **blocks = load_table(BLOCKS * sizeof *blocks);
	for (int i = 0; i < BLOCKS / 8; i++)
		innocent(SIZE);
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = i % SPACING ? temporary(SIZE) : pin(SIZE);
	if (argument)
		load_table(SIZE);
	for (int i = 0; i < BLOCKS; i++)
		if (i % SPACING)
			free(blocks[i]);
	if (!argument)
		return;
	for (int i = 0; i < 100; i++) {
		churn(1, 10);
		nap(5);
	}
	for (int i = 0; i < BLOCKS; i += SPACING)
		free(blocks[i]);
}

/* A table is in use until the exit, and a smaller one above it is never freed. */
SCENARIO(frees_at_exit)
{
	enum { BLOCKS = 1 << 15, SIZE = 2048 };
	static void *blocks[BLOCKS];
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = temporary(SIZE);
	for (int i = 0; i < BLOCKS / 8; i++)
		innocent(SIZE);
	nap(1500);
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
}

static void fill_and_free(size_t bytes, size_t left_over)
{
	enum { SIZE = 2048 };
	const size_t count = bytes / SIZE;
	void **blocks = load_table(count * sizeof *blocks);
	for (size_t i = 0; i < count; i++)
		blocks[i] = temporary(SIZE);
	for (size_t i = 0; i < count - left_over; i++)
		free(blocks[i]);
	free(blocks);
}

SCENARIO(top)
{
	mallopt(M_TRIM_THRESHOLD, 1024 * MIB);
	fill_and_free(96 * MIB, 0);
}

/* Its heap is all held at the exit, but only for that moment. */
SCENARIO(teardown)
{
	fill_and_free(48 * MIB, 1);
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static void *fill_arena(void *unused)
{
	free(temporary(1));
	pthread_mutex_lock(&turn);
	fill_and_free(12 * MIB, 1);
	pthread_mutex_unlock(&turn);
	pthread_barrier_wait(&all_done);
	return unused;
}

SCENARIO(arenas)
{
	enum { THREADS = 8 };
	pthread_t threads[THREADS];
	pthread_barrier_init(&all_done, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, fill_arena, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

SCENARIO(small_heap)
{
	for (int i = 0; i < 1000; i++)
		leak(100);
	churn(20000, 50000);
}
