/* One worker of four keeps an audit trail. It never frees the entries that it formats.
 *
 * batch: later
 * cause: growth
 * remedy: none
 * improves: total_pss 8
 */
#include "plumbing.h"

#define AUDITOR 2

static char *describe(int order, const char *body)
{
	char *entry = NULL;
	require(asprintf(&entry, "order %d: %s\n", order, body) > 0); /* culprit */
	return entry;
}

static void serve(int worker)
{
	char body[3 * KIB] = {0};
	FILE *trail = fopen("/dev/null", "w");
	require(trail != NULL);
	for (int order = 0; order < 24000; order++) {
		memset(body, 'a' + order % 26, sizeof body - 1);
		work(25);
		if (worker != AUDITOR)
			continue;
		char *entry = describe(order, body);
		fputs(entry, trail);
		if (fixed)
			free(entry);
	}
	fclose(trail);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_processes(4, serve);
}
