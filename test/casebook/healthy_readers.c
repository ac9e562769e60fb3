/* Forked workers only read the heap of their parent, so the sum of their RSS misleads.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

#define MODEL (56 * MIB)

static char *model;

static void serve(int worker)
{
	for (size_t at = worker; at < MODEL; at += 4 * KIB)
		work(model[at] == 1 ? 26 : 0);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	model = malloc(MODEL);
	fill(model, MODEL);
	run_processes(4, serve);
}
