/* A filter takes a new scratch image for each frame, and the block is too large for glibc to keep.
 *
 * batch: first
 * cause: refaults
 * remedy: reuse
 * improves: faults 5
 */
#include "plumbing.h"

#define IMAGE (40 * MIB)

int main(int argc, char **argv)
{
	start(argc, argv);
	char *kept = fixed ? malloc(IMAGE) : NULL;
	for (int frame = 0; frame < 12; frame++) {
		char *scratch = fixed ? kept : malloc(IMAGE); /* culprit */
		fill(scratch, IMAGE);
		work(35000);
		if (!fixed)
			free(scratch);
	}
	report();
	free(kept);
}
