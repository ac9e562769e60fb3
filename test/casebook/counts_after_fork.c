/* Forked workers count hits inside the entries of a shared table, and so each copies all of it.
 * None of the named remedies fits: the counts must move out of the entries.
 *
 * batch: first
 * cause: copies
 * remedy: none group
 * improves: total_pss 3
 */
#include "plumbing.h"

enum { ENTRIES = 80000 };

struct entry {
	int hits;
	char text[1000];
};

static struct entry *entries[ENTRIES];

static void serve(int worker)
{
	static int hits[ENTRIES];
	for (int i = 0; i < ENTRIES; i++) {
		int key = (i * 7 + worker) % ENTRIES;
		int *count = fixed ? &hits[key] : &entries[key]->hits;
		*count += entries[key]->text[0];
		use(count);
	}
	work(250000);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int i = 0; i < ENTRIES; i++) {
		entries[i] = malloc(sizeof(struct entry)); /* culprit */
		fill(entries[i], sizeof(struct entry));
	}
	run_processes(4, serve);
}
