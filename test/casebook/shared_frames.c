/* A compositor maps shared memory for each frame, and closes the descriptor but keeps the mapping.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 10
 */
#include "plumbing.h"

#define FRAME (512 * KIB)

static void *new_frame(void)
{
	int fd = memfd_create("frame", 0);
	require(fd >= 0 && ftruncate(fd, FRAME) == 0);
	void *frame = mmap(NULL, FRAME, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0); /* culprit */
	close(fd);
	return frame;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int i = 0; i < 240; i++) {
		void *frame = new_frame();
		fill(frame, FRAME);
		work(3300);
		if (fixed)
			munmap(frame, FRAME);
	}
	report();
}
