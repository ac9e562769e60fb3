/* One thread allocates messages and another frees them, so both need the lock of one arena.
 *
 * batch: first
 * cause: contention small-calls
 * remedy: reuse
 * improves: allocations 100
 */
#include "plumbing.h"

#include <semaphore.h>

enum { BATCHES = 3000, BATCH = 2000, SLOTS = 8, MESSAGE = 300 };

static char *ring[SLOTS][BATCH];
static sem_t room, ready;

static void produce(char **batch)
{
	sem_wait(&room);
	for (int i = 0; i < BATCH; i++) {
		if (!batch[i])
			batch[i] = malloc(MESSAGE); /* culprit */
		fill(batch[i], 32);
	}
	work(50);
	sem_post(&ready);
}

static void consume(char **batch)
{
	sem_wait(&ready);
	for (int i = 0; i < BATCH && !fixed; i++) {
		free(batch[i]);
		batch[i] = NULL;
	}
	work(50);
	sem_post(&room);
}

static void *stage(void *index)
{
	for (int i = 0; i < BATCHES; i++)
		(index ? consume : produce)(ring[i % SLOTS]);
	return NULL;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	sem_init(&room, 0, SLOTS);
	sem_init(&ready, 0, 0);
	run_threads(2, stage);
	report();
}
