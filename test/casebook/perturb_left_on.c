/* A debugging variable is left in production, so malloc and free overwrite each roomy buffer.
 *
 * batch: later
 * cause: slow-calls
 * remedy: setting
 * environment: MALLOC_PERTURB_=165
 * setting: MALLOC_PERTURB_=0
 * improves: cpu 1.5
 */
#include "plumbing.h"

#define LARGEST_DATAGRAM (64 * KIB)

static size_t receive(char *datagram, int number)
{
	size_t size = 60 + number % 400;
	fill(datagram, size);
	return size;
}

static size_t answer(int number)
{
	char *datagram = malloc(LARGEST_DATAGRAM); /* culprit */
	size_t size = receive(datagram, number);
	work(1);
	free(datagram);
	return size;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	size_t received = 0;
	for (int number = 0; number < 500000; number++)
		received += answer(number);
	require(received > 0);
	report();
}
