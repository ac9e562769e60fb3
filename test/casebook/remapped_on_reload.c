/* A filter maps its block list again at each reload, and leaves the old mapping in place.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 10
 */
#include "plumbing.h"

#define LIST_SIZE (2 * MIB)

static char *list;

static void reload(int file)
{
	char *old = list;
	list = mmap(NULL, LIST_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0); /* culprit */
	require(list != MAP_FAILED);
	/* Each line becomes a string in place. */
	for (char *at = list; (at = memchr(at, '\n', list + LIST_SIZE - at));)
		*at++ = '\0';
	if (fixed && old)
		munmap(old, LIST_SIZE);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	FILE *file = tmpfile();
	require(file != NULL);
	for (size_t i = 0; i < LIST_SIZE / 32; i++)
		fprintf(file, "host-%018zu.example\n", i);
	fflush(file);

	for (size_t query = 0; query < 9000; query++) {
		if (query % 100 == 0)
			reload(fileno(file));
		require(strlen(list + query * 7919 % (LIST_SIZE / 32) * 32) == 31);
		work(200);
	}
	report();
	fclose(file);
}
