/* Forked workers split a preloaded list in place, and the terminators make each copy all of it.
 *
 * batch: later
 * cause: copies
 * remedy: none group
 * improves: total_pss 2
 */
#include "plumbing.h"

#define SIZE (72 * MIB)
enum { LINE = 96 };

static char *list;

static void serve(int worker)
{
	size_t matches = 0;
	for (char *line = list; line < list + SIZE;) {
		char *end = memchr(line, '\n', list + SIZE - line);
		if (!fixed)
			*end = '\0';
		matches += (fixed ? (size_t)(end - line) : strlen(line)) > (size_t)worker;
		line = end + 1;
	}
	require(matches == SIZE / LINE);
	work(350000);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	list = malloc(SIZE); /* culprit */
	fill(list, SIZE);
	for (size_t i = LINE - 1; i < SIZE; i += LINE)
		list[i] = '\n';
	run_processes(3, serve);
}
