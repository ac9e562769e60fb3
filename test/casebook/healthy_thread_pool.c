/* Threads make a few small temporaries for each long job.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

static void *serve(void *unused)
{
	for (size_t job = 0; job < 10000; job++) {
		char *name = malloc(40), *result = malloc(500 + job % 2000);
		fill(name, 40);
		fill(result, 500);
		work(20);
		free(name);
		free(result);
	}
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_threads(4, serve);
	report();
}
