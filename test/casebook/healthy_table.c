/* A table is loaded at the start, and then only read.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

enum { ROWS = 12000, ROW = 4000 };

int main(int argc, char **argv)
{
	start(argc, argv);
	static char *rows[ROWS];
	for (int i = 0; i < ROWS; i++) {
		rows[i] = malloc(ROW);
		fill(rows[i], ROW);
		work(5);
	}
	for (int query = 0; query < 60000; query++) {
		use(rows[query * 31 % ROWS]);
		work(20);
	}
	report();
}
