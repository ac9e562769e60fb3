/* A server calls malloc_trim after each request, and faults the same pages in for the next. None of
 * the named remedies fits: the call must go.
 *
 * batch: first
 * cause: refaults slow-calls
 * remedy: none
 * improves: faults 20
 */
#include "plumbing.h"

#include <malloc.h>

enum { PARTS = 24 };

static void answer(void)
{
	char *parts[PARTS];
	for (int i = 0; i < PARTS; i++) {
		parts[i] = malloc(32 * KIB);
		fill(parts[i], 32 * KIB);
	}
	/* The log outlives the first request, so glibc has no free top to trim by itself. */
	static char *access_log;
	if (!access_log)
		access_log = malloc(32 * KIB);
	use(access_log);
	work(600);
	for (int i = 0; i < PARTS; i++)
		free(parts[i]);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int request = 0; request < 700; request++) {
		answer();
		if (!fixed)
			malloc_trim(0); /* culprit */
	}
	report();
}
