/* Two threads unmap each message with the length of its header, so the payload stays mapped.
 *
 * batch: later
 * cause: growth mapped
 * remedy: bound
 * improves: final_rss 5
 */
#include "plumbing.h"

#define HEADER (4 * KIB)

static void *receive(void *unused)
{
	for (int i = 0; i < 800; i++) {
		size_t size = HEADER + (16 + i % 32) * 4 * KIB;
		int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
		char *message = mmap(NULL, size, access, flags, -1, 0); /* culprit */
		fill(message, size);
		work(700);
		require(munmap(message, fixed ? size : HEADER) == 0);
	}
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_threads(2, receive);
	report();
}
