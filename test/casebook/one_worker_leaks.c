/* Of four forked workers, only the one that handles uploads loses memory.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: total_pss 4
 */
#include "plumbing.h"

static void upload(void)
{
	char *body = malloc(32 * KIB); /* culprit */
	fill(body, 32 * KIB);
	if (fixed)
		free(body);
}

static void download(void)
{
	char *body = malloc(16 * KIB);
	fill(body, 16 * KIB);
	free(body);
}

static void serve(int worker)
{
	for (int request = 0; request < 3000; request++) {
		if (worker == 2)
			upload();
		else
			download();
		work(worker == 2 ? 200 : 80);
	}
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_processes(4, serve);
}
