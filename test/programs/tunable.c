/* Programs that one allocator setting helps a great deal. */
#include "scenario.h"

#include "blocks.h"

#include <pthread.h>
#include <unistd.h>

/* glibc and jemalloc give a block of this size back to the kernel as soon as it is freed. */
SCENARIO(refaults)
{
	for (int i = 0; i < 16; i++)
		free(touched(36 * MIB));
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static void *fill_arena(void *unused)
{
	enum { BLOCKS = 4096 };
	void *blocks[BLOCKS];
	free(touched(1));
	pthread_mutex_lock(&turn);
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = touched(PAGE / 2);
	/* The last block stays, so that the arena cannot shrink. */
	for (int i = 0; i < BLOCKS - 1; i++)
		free(blocks[i]);
	pthread_mutex_unlock(&turn);
	pthread_barrier_wait(&all_done);
	return unused;
}

/* Eight threads take turns to use 8 MiB. With an arena for each, they hold 64 MiB. */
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

/* The second set of blocks is too large for the gaps that the first has left, so RSS doubles. */
SCENARIO(gaps)
{
	enum { BLOCKS = 32 };
	void *blocks[BLOCKS];
	free(touched(8 * MIB)); /* After this, glibc takes smaller blocks from its heap. */
	for (int i = 0; i < BLOCKS; i++) {
		blocks[i] = touched(MIB);
		touched(PAGE);
	}
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	for (int i = 0; i < BLOCKS / 2; i++)
		touched(2 * MIB);
}

/* No setting lowers the peak, but one can give the burst back before the end. */
SCENARIO(burst)
{
	enum { BLOCKS = 256 };
	void *blocks[BLOCKS];
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = touched(MIB / 4);
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	usleep(200000);
}

static void *refault(void *unused)
{
	for (int i = 0; i < 6; i++)
		free(touched(72 * MIB));
	return unused;
}

/* The block is too large for a thread's heap. */
SCENARIO(thread_refaults)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, refault, NULL) == 0);
	pthread_join(thread, NULL);
}

/* Huge pages make all of these resident. */
SCENARIO(sparse)
{
	for (int i = 0; i < 64; i++)
		*(volatile char *)malloc(MIB) = 1;
}
