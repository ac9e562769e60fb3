/* Forks, by fork and by _Fork, while another thread holds the loader's lock, which then stays held
 * in the child. Marked: 100 x 4099 bytes in each of two children. */
#include "host.h"

#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

static sem_t inside, done;

static int visit(struct dl_phdr_info *info, size_t size, void *arg)
{
	(void)info, (void)size, (void)arg;
	sem_post(&inside);
	sem_wait(&done);
	return 1;
}

static void *walk(void *arg)
{
	dl_iterate_phdr(visit, NULL);
	return arg;
}

int main(void)
{
	pthread_t t;
	CHECK(!sem_init(&inside, 0, 0) && !sem_init(&done, 0, 0) &&
	      !pthread_create(&t, NULL, walk, NULL));
	sem_wait(&inside);
	for (int raw = 0; raw < 2; raw++) {
		int status;
		const pid_t child = raw ? _Fork() : fork();
		if (child == 0) {
			alarm(20);
			marked(100);
			_exit(0);
		}
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	sem_post(&done);
	pthread_join(t, NULL);
	puts("fork_loader_lock ok");
	return 0;
}
