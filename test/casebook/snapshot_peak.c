/* A small service once builds a whole snapshot in memory, where it could write it in pieces.
 *
 * batch: first
 * cause: peak
 * remedy: bound
 * improves: peak_rss 5
 */
#include "plumbing.h"

#define STATE (16 * MIB)
#define SNAPSHOT (220 * MIB)

static void save_snapshot(void)
{
	size_t piece = fixed ? MIB : SNAPSHOT;
	char *buffer = malloc(piece); /* culprit */
	for (size_t saved = 0; saved < SNAPSHOT; saved += piece)
		fill(buffer, piece);
	work(20000);
	free(buffer);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	char *state = malloc(STATE);
	fill(state, STATE);
	for (int request = 0; request < 10000; request++) {
		char *reply = malloc(KIB);
		fill(reply, KIB);
		work(100);
		free(reply);
		if (request == 6000)
			save_snapshot();
	}
	report();
}
