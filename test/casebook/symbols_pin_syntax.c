/* An indexer frees its syntax trees, but the symbols that it allocated among them pin the pages.
 *
 * batch: later
 * cause: held
 * remedy: group
 * improves: final_rss 3
 */
#include "plumbing.h"

enum { NODES = 600000, NODES_PER_SYMBOL = 15, SYMBOL = 40 };

struct node {
	struct node *next;
	char text[232];
};

static char *symbols[NODES / NODES_PER_SYMBOL];

int main(int argc, char **argv)
{
	start(argc, argv);
	static char pool[NODES / NODES_PER_SYMBOL][SYMBOL];
	struct node *first = NULL, **last = &first;
	for (int i = 0; i < NODES; i++) {
		struct node *node = malloc(sizeof *node);
		fill(node, sizeof *node);
		node->next = NULL;
		*last = node;
		last = &node->next;
		if (i % NODES_PER_SYMBOL == 0) {
			int slot = i / NODES_PER_SYMBOL;
			symbols[slot] = fixed ? pool[slot] : malloc(SYMBOL); /* culprit */
			fill(symbols[slot], SYMBOL);
		}
	}
	while (first) {
		struct node *next = first->next;
		free(first);
		first = next;
	}
	for (int query = 0; query < 800; query++) {
		use(symbols[query]);
		work(1000);
	}
	report();
}
