/* The threads of a pool take turns at a large job, and the arena of each keeps the freed buffer.
 *
 * batch: first
 * cause: held
 * remedy: setting
 * setting: GLIBC_TUNABLES=glibc.malloc.arena_max=1
 * improves: final_rss 3
 */
#include "plumbing.h"

#define BUFFER (20 * MIB)
enum { THREADS = 8 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static void *serve(void *index)
{
	for (int job = 0; job < 2; job++) {
		pthread_mutex_lock(&turn);
		char *buffer = malloc(BUFFER);
		fill(buffer, BUFFER);
		work(3000);
		free(buffer);
		pthread_mutex_unlock(&turn);
	}
	pthread_barrier_wait(&all_done);
	if (!index) {
		work(900000);
		report();
	}
	pthread_barrier_wait(&all_done);
	return NULL;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	pthread_barrier_init(&all_done, NULL, THREADS);
	run_threads(THREADS, serve);
}
