/* A cache fills during the first quarter of the run, and then turns over.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

enum { SLOTS = 12000 };

int main(int argc, char **argv)
{
	start(argc, argv);
	static char *cache[SLOTS];
	for (size_t request = 0; request < (size_t)SLOTS * 4; request++) {
		size_t size = 2000 + request * 131 % 3000;
		free(cache[request % SLOTS]);
		cache[request % SLOTS] = malloc(size);
		fill(cache[request % SLOTS], size);
		work(26);
	}
	report();
}
