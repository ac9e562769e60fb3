/* A store drops its expired values, but the small headers that it keeps lie between them.
 *
 * batch: later
 * cause: held
 * remedy: group
 * improves: final_rss 8
 */
#include "plumbing.h"

#define KEYS 60000

struct header {
	struct header *next;
	char *value;
	long version;
};

static struct header *new_header(int key)
{
	static struct header pool[KEYS];
	if (fixed)
		return &pool[key];
	return malloc(sizeof(struct header)); /* culprit */
}

static struct header *load(void)
{
	struct header *first = NULL;
	for (int key = 0; key < KEYS; key++) {
		size_t size = 1800 + key * 37 % 1800;
		char *value = malloc(size);
		fill(value, size);
		struct header *header = new_header(key);
		require(header != NULL);
		*header = (struct header){first, value, key};
		first = header;
		work(4);
	}
	return first;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	struct header *first = load();
	for (struct header *header = first; header; header = header->next) {
		free(header->value);
		header->value = NULL;
	}
	/* Replicas go on asking which version of each key expired. */
	for (int round = 0; round < 100; round++) {
		long versions = 0;
		for (struct header *header = first; header; header = header->next)
			versions += header->version;
		require(versions > 0);
		work(14000);
	}
	report();
}
