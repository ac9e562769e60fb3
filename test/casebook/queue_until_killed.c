/* Events arrive faster than they are sent, until the process is killed as if for lack of memory.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 10
 * ends: SIGKILL
 */
#include "plumbing.h"

#include <signal.h>
#include <sys/queue.h>

struct event {
	STAILQ_ENTRY(event) link;
	char text[2000];
};

int main(int argc, char **argv)
{
	start(argc, argv);
	STAILQ_HEAD(, event) queue = STAILQ_HEAD_INITIALIZER(queue);
	for (int i = 0, waiting = 0; i < 120000; i++) {
		struct event *event = malloc(sizeof *event); /* culprit */
		fill(event, sizeof *event);
		STAILQ_INSERT_TAIL(&queue, event, link);
		waiting++;
		work(6);
		if (i % 3 == 0 || (fixed && waiting > 1000)) {
			event = STAILQ_FIRST(&queue);
			STAILQ_REMOVE_HEAD(&queue, link);
			free(event);
			waiting--;
		}
	}
	report();
	raise(SIGKILL);
}
