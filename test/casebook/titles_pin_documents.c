/* An indexer frees its documents, but the titles that it keeps lie between them.
 *
 * batch: first
 * cause: held
 * remedy: group
 * improves: final_rss 5
 */
#include "plumbing.h"

enum { DOCUMENTS = 40000, BODY = 3500, TITLE = 48 };

int main(int argc, char **argv)
{
	start(argc, argv);
	static char *bodies[DOCUMENTS], *titles[DOCUMENTS];
	char *together = fixed ? malloc((size_t)DOCUMENTS * TITLE) : NULL;
	for (size_t i = 0; i < DOCUMENTS; i++) {
		bodies[i] = malloc(BODY);
		fill(bodies[i], BODY);
		titles[i] = fixed ? together + i * TITLE : malloc(TITLE); /* culprit */
		fill(titles[i], TITLE);
	}
	work(50000);
	for (int i = 0; i < DOCUMENTS; i++)
		free(bodies[i]);
	for (int i = 0; i < DOCUMENTS; i++) {
		use(titles[i]);
		work(22);
	}
	report();
}
