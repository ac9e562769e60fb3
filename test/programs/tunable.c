/* Programs that one allocator setting helps a great deal. */
#include "scenario.h"

#include "blocks.h"

#include <pthread.h>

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
