/* A store fills a table and flushes it, again and again. Each write also loses a small receipt.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: peak_rss 1.8
 */
#include "plumbing.h"

enum { WRITES = 6000 };

int main(int argc, char **argv)
{
	start(argc, argv);
	static char *table[WRITES];
	for (int flush = 0; flush < 10; flush++) {
		for (int i = 0; i < WRITES; i++) {
			table[i] = malloc(8 * KIB);
			fill(table[i], 8 * KIB);
			char *receipt = malloc(1200); /* culprit */
			fill(receipt, 1200);
			work(14);
			if (fixed)
				free(receipt);
		}
		if (flush == 9)
			report();
		for (int i = 0; i < WRITES; i++)
			free(table[i]);
	}
}
