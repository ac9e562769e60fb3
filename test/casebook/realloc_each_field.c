/* A serializer grows its message by the exact size of each field.
 *
 * batch: first
 * cause: small-calls slow-calls
 * remedy: reserve
 * improves: allocations 100
 */
#include "plumbing.h"

enum { FIELDS = 600, FIELD_SIZE = 24 };

static char *serialize(void)
{
	char *message = fixed ? malloc((size_t)FIELDS * FIELD_SIZE) : NULL;
	for (size_t length = 0; length < (size_t)FIELDS * FIELD_SIZE; length += FIELD_SIZE) {
		if (!fixed)
			message = realloc(message, length + FIELD_SIZE); /* culprit */
		fill(message + length, FIELD_SIZE);
	}
	return message;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	char *unsent[8] = {0};
	for (int i = 0; i < 40000; i++) {
		free(unsent[i % 8]);
		unsent[i % 8] = serialize();
		work(10);
	}
	report();
}
