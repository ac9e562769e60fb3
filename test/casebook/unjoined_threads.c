/* A server starts a thread for each client and never joins it, so the stacks stay.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 4
 */
#include "plumbing.h"

#include <semaphore.h>

static sem_t served;

static void *serve(void *unused)
{
	char request[12 * KIB];
	fill(request, sizeof request);
	work(140);
	sem_post(&served);
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * KIB);
	sem_init(&served, 0, 0);
	for (int client = 0; client < 5000; client++) {
		pthread_t thread;
		require(pthread_create(&thread, &small, serve, NULL) == 0); /* culprit */
		sem_wait(&served);
		if (fixed)
			pthread_join(thread, NULL);
	}
	report();
}
