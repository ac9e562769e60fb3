/* The main thread leaves by pthread_exit, and the last thread ends the process.
 * Marked: 100 x 4099 bytes, after main has gone. */
#include "host.h"

#include <pthread.h>

static pthread_t first;

static void *work(void *arg)
{
	CHECK(pthread_join(first, NULL) == 0);
	marked(100);
	puts("main_leaves ok");
	return arg;
}

int main(void)
{
	pthread_t t;
	first = pthread_self();
	CHECK(pthread_create(&t, NULL, work, NULL) == 0);
	pthread_exit(NULL);
}
