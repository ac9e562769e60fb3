/* Two threads count primes with a segmented sieve, each in one segment that it keeps.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"

enum { SEGMENT = 256 * 1024, SEGMENTS = 2400, ROOT = 25100 };

static bool composite[ROOT];
static long counts[2];

static void *count_primes(void *index)
{
	char *marks = malloc(SEGMENT);
	long count = 0;
	for (long segment = 1 + (intptr_t)index; segment < SEGMENTS; segment += 2) {
		long low = segment * SEGMENT;
		fill(marks, SEGMENT);
		for (long prime = 2; prime < ROOT; prime++)
			if (!composite[prime])
				for (long i = (prime - low % prime) % prime; i < SEGMENT;
				     i += prime)
					marks[i] = 0;
		for (long i = 0; i < SEGMENT; i++)
			count += marks[i];
	}
	counts[(intptr_t)index] = count;
	free(marks);
	return NULL;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int factor = 2; factor < ROOT; factor++)
		for (int i = factor * factor; i < ROOT; i += factor)
			composite[i] = true;
	run_threads(2, count_primes);
	require(counts[0] + counts[1] > 0);
	report();
}
