/* A limit of one arena, set to save memory, makes busy threads queue for its lock.
 *
 * batch: first
 * cause: contention
 * remedy: setting
 * environment: GLIBC_TUNABLES=glibc.malloc.arena_max=1
 * setting: GLIBC_TUNABLES=glibc.malloc.arena_max=8
 * improves: cpu 1.3
 */
#include "plumbing.h"

enum { LIVE = 64 };

static void *serve(void *unused)
{
	char *packets[LIVE] = {0};
	for (size_t i = 0; i < 1500000; i++) {
		free(packets[i % LIVE]);
		packets[i % LIVE] = malloc(1100 + i * 37 % 900);
		fill(packets[i % LIVE], 64);
		if (i % 100 == 0)
			work(4);
	}
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_threads(4, serve);
	report();
}
