/* Uses a jemalloc that is linked in under the prefix own_. It can be built as a plugin too.
 * A scenario prints jemalloc's own count of the requests that it made. */
#include "scenario.h"

#include <pthread.h>
#include <sys/mman.h>

void *own_malloc(size_t size);
void *own_calloc(size_t count, size_t size);
void *own_realloc(void *block, size_t size);
void *own_mallocx(size_t size, int flags);
void *own_aligned_alloc(size_t alignment, size_t size);
int own_posix_memalign(void **block, size_t alignment, size_t size);
void own_free(void *block);
void own_sdallocx(void *block, size_t size, int flags);
int own_mallctl(const char *name, void *answer, size_t *size, void *question, size_t question_size);

enum { ROUNDS = 50000, BLOCKS = 40000, BLOCK_BYTES = 1000, THREADS = 4 };

static void *volatile sink;

static uint64_t statistic(const char *name)
{
	uint64_t value = 1;
	size_t size = sizeof value;
	own_mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
	own_mallctl("epoch", NULL, NULL, &value, size);
	if (own_mallctl(name, &value, &size, NULL, 0) != 0)
		abort();
	return value;
}

/* Arena 4096 stands for all of them. */
static void print_requests(void)
{
	printf("%lu\n", statistic("stats.arenas.4096.small.nrequests") +
	                        statistic("stats.arenas.4096.large.nrequests"));
}

static void *use_each_entry(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		void *block = NULL;
		own_free(own_realloc(own_malloc(24), 3000));
		own_free(own_calloc(3, 16));
		own_sdallocx(own_mallocx(100, 0), 100, 0);
		own_free(own_aligned_alloc(64, 128));
		own_posix_memalign(&block, 32, 96);
		own_free(block);
		own_free(NULL);
	}
	return unused;
}

SCENARIO(calls)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, use_each_entry, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	print_requests();
}

__attribute__((noinline)) static void fill(void *(*allocate)(size_t), void **blocks)
{
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = memset(allocate(BLOCK_BYTES), 1, BLOCK_BYTES);
}

/* Each of jemalloc, glibc and the program's own mapping ends with the same amount in use, and
 * jemalloc holds as much again. */
SCENARIO(memory)
{
	static void *kept[BLOCKS], *dropped[BLOCKS], *of_glibc[BLOCKS];
	const size_t bytes = (size_t)BLOCKS * BLOCK_BYTES;
	fill(own_malloc, kept);
	fill(malloc, of_glibc);
	memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
	       bytes);
	fill(own_malloc, dropped);
	for (int i = 0; i < BLOCKS; i++)
		own_free(dropped[i]);
}

/* jemalloc gives each of these back to the kernel at once. */
SCENARIO(refaults)
{
	const size_t bytes = 16 << 20;
	for (int i = 0; i < 24; i++)
		own_free(sink = memset(own_malloc(bytes), 1, bytes));
}

/* This entry point has a further result, and goes past the usual ones unless `is_nested`. */
void *je_malloc_default(size_t size);
__attribute__((noinline)) void *take_block(size_t size, size_t *given, long is_nested);
void *take_block(size_t size, size_t *given, long is_nested)
{
	*given = size;
	return sink = is_nested ? own_malloc(size) : je_malloc_default(size);
}

SCENARIO(own_entry)
{
	for (size_t i = 0, given; i < ROUNDS; i++) {
		own_free(take_block(i % 100 + 1, &given, i % 10 == 0));
		if (given != i % 100 + 1)
			abort();
	}
	print_requests();
}

/* The library is opened while another thread runs, and allocates in its constructor. */
static void *idle(void *unused)
{
	pause();
	return unused;
}

SCENARIO(open)
{
	pthread_t thread;
	pthread_create(&thread, NULL, idle, NULL);
	CHECK(dlopen(argument, RTLD_NOW));
}

#ifdef PLUGIN
__attribute__((constructor)) static void construct(void)
{
	scenario_calls(NULL);
}
#endif
