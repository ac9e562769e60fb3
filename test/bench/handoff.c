/* Eight threads free each other's small blocks, through a shared table. `handoff SCALE` */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum { THREADS = 8, SLOTS = 4096, WORK = 60 };

static void *slots[SLOTS];
static long rounds;

static void *work(void *seed)
{
	uint64_t random = (uintptr_t)seed;
	for (long round = 0; round < rounds; round++) {
		for (int step = 0; step < WORK; step++)
			random = random * 6364136223846793005 + 1442695040888963407;
		void *block = malloc(16 + (random >> 56));
		free(__atomic_exchange_n(&slots[(random >> 32) % SLOTS], block, __ATOMIC_ACQ_REL));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	rounds = 1000000 * (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, &threads[i]);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
