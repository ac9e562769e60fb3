/* Batches are built and freed whole. The run ends at the top of a tooth, and nothing is lost.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

enum { RECORDS = 3000, BATCHES = 5 };

int main(int argc, char **argv)
{
	start(argc, argv);
	static char *batch[RECORDS];
	for (int i = 0; i < RECORDS * BATCHES; i++) {
		if (i % RECORDS == 0)
			for (int old = 0; old < RECORDS; old++)
				free(batch[old]);
		batch[i % RECORDS] = malloc(3000);
		fill(batch[i % RECORDS], 3000);
		work(90);
	}
	report();
}
