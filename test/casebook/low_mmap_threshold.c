/* A low mmap threshold, set against fragmentation, gives each message a mapping of its own.
 *
 * batch: first
 * cause: refaults slow-calls
 * remedy: setting
 * environment: MALLOC_MMAP_THRESHOLD_=16384 MALLOC_TRIM_THRESHOLD_=8388608 MALLOC_TOP_PAD_=0
 * setting: MALLOC_MMAP_THRESHOLD_=1048576
 * improves: faults 20
 */
#include "plumbing.h"

enum { IN_FLIGHT = 24 };

int main(int argc, char **argv)
{
	start(argc, argv);
	char *messages[IN_FLIGHT] = {0};
	for (size_t i = 0; i < 12000; i++) {
		size_t size = 20 * KIB + i * 7919 % (160 * KIB);
		free(messages[i % IN_FLIGHT]);
		messages[i % IN_FLIGHT] = malloc(size);
		fill(messages[i % IN_FLIGHT], size);
		work(30);
	}
	report();
}
