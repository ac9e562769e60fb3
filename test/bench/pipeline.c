/* Held out: threads that contend. Each fills batches of messages, which the next one in a ring
 * reads and frees. `pipeline SCALE THREADS` */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 64, MOST_THREADS = 64 };

static long batches, thread_count;
static struct mailbox {
	_Alignas(64) char **batch;
} mailboxes[MOST_THREADS];

static uint64_t consume(char **batch)
{
	uint64_t sum = 0;
	for (int i = 0; batch && i < BATCH; i++) {
		for (int at = 0; at < 200; at++)
			sum = sum * 31 + (uint64_t)batch[i][at];
		free(batch[i]);
	}
	free(batch);
	return sum;
}

static void *work(void *argument)
{
	struct mailbox *const own = argument;
	struct mailbox *const next = &mailboxes[(own - mailboxes + 1) % thread_count];
	uint64_t random = (uintptr_t)own;
	for (long round = 0; round < batches; round++) {
		char **const batch = malloc(BATCH * sizeof *batch);
		for (int i = 0; i < BATCH; i++) {
			random = random * 6364136223846793005 + 1442695040888963407;
			batch[i] = memset(malloc(200 + (random >> 53)), i, 200);
		}
		random += consume(__atomic_exchange_n(&next->batch, batch, __ATOMIC_ACQ_REL));
		random += consume(__atomic_exchange_n(&own->batch, NULL, __ATOMIC_ACQ_REL));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];
	thread_count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	if (thread_count < 1 || thread_count > MOST_THREADS)
		return 2;
	batches = 60000 * strtol(argv[1], NULL, 10) / thread_count;
	for (long i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, &mailboxes[i]);
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
