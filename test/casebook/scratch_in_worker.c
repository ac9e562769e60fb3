/* A worker frees the planes of each picture together, so its arena shrinks and grows again.
 *
 * batch: first
 * cause: refaults
 * remedy: reuse
 * improves: faults 10
 */
#include "plumbing.h"

#define PLANE (2 * MIB)
enum { PLANES = 4 };

static void *decode(void *unused)
{
	char *planes[PLANES] = {0};
	for (int picture = 0; picture < 60; picture++) {
		for (int i = 0; i < PLANES; i++) {
			if (!planes[i])
				planes[i] = malloc(PLANE); /* culprit */
			fill(planes[i], PLANE);
		}
		work(7000);
		for (int i = 0; i < PLANES && !fixed; i++) {
			free(planes[i]);
			planes[i] = NULL;
		}
	}
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_threads(1, decode);
	report();
}
