/* Workers fit their buffers to each message. Main allocated them, so all take one arena's lock.
 *
 * batch: later
 * cause: contention small-calls
 * remedy: reuse reserve
 * improves: allocations 1000
 */
#include "plumbing.h"

#define WORKERS 4
#define LARGEST (6 * KIB)

static char *buffers[WORKERS];

static void *encode(void *argument)
{
	intptr_t worker = (intptr_t)argument;
	char *buffer = buffers[worker];
	for (size_t message = 0; message < 7000000; message++) {
		size_t size = 2 * KIB + (message * 613 + worker) % (LARGEST - 2 * KIB);
		if (!fixed) {
			char *fitted = realloc(buffer, size); /* culprit */
			require(fitted != NULL);
			buffer = fitted;
		}
		memcpy(buffer, &message, sizeof message);
		buffer[size - 1] = '\n';
		use(buffer);
		if (message % 1000 == 0)
			work(40);
	}
	buffers[worker] = buffer;
	return NULL;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int i = 0; i < WORKERS; i++) {
		buffers[i] = malloc(LARGEST);
		fill(buffers[i], LARGEST);
	}
	run_threads(WORKERS, encode);
	report();
	for (int i = 0; i < WORKERS; i++)
		free(buffers[i]);
}
