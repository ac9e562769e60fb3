/* A library keeps a context for each thread, under a key that has no destructor.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 10
 */
#include "plumbing.h"

#define CONTEXT (48 * KIB)

static pthread_key_t context_key;

static void *thread_context(void)
{
	void *context = pthread_getspecific(context_key);
	if (!context) {
		context = malloc(CONTEXT); /* culprit */
		fill(context, CONTEXT);
		pthread_setspecific(context_key, context);
	}
	return context;
}

static void *serve(void *unused)
{
	for (int request = 0; request < 4; request++) {
		char *reply = malloc(3000);
		fill(reply, 3000);
		use(thread_context());
		work(80);
		free(reply);
	}
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	require(pthread_key_create(&context_key, fixed ? free : NULL) == 0);
	for (int i = 0; i < 1300; i++)
		run_threads(2, serve);
	report();
}
