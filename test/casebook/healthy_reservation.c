/* A large block is asked for, but only its start is ever used.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	char *journal = malloc(400 * MIB);
	require(journal != NULL);
	for (size_t entry = 0; entry < 8000; entry++) {
		fill(journal + entry % 1000 * KIB, KIB);
		work(100);
	}
	report();
	free(journal);
}
