/* Held out: tens of millions of calls a second, which the thread's cache serves. It builds and
 * drops short lists of words. `cached SCALE` */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct word {
	struct word *next;
	char letters[];
};

int main(int argc, char **argv)
{
	const long lines = 4000000 * (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	uint64_t random = 1, hash = 0;
	for (long line = 0; line < lines; line++) {
		struct word *list = NULL;
		for (int i = 0; i < 5; i++) {
			random = random * 6364136223846793005 + 1442695040888963407;
			const size_t length = 4 + (random >> 59);
			struct word *word = malloc(sizeof *word + length + 1);
			for (size_t at = 0; at < length; at++)
				word->letters[at] = (char)('a' + (random >> at & 15));
			word->letters[length] = '\0';
			word->next = list;
			list = word;
		}
		while (list) {
			struct word *const next = list->next;
			hash = hash * 31 + (uint64_t)list->letters[3];
			free(list);
			list = next;
		}
	}
	printf("hash %lu\n", hash);
	return 0;
}
