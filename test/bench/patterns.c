/* patterns PATTERN BYTES ROUNDS: nothing but one pattern of blocks. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LIVE = 16 };

static char *volatile blocks[LIVE];

/* One block is allocated and freed again and again. */
static void churn(size_t size, long rounds)
{
	for (long i = 0; i < rounds; i++) {
		blocks[0] = malloc(size);
		free(blocks[0]);
	}
}

/* Buffers take turns to grow by one byte. */
static void append(size_t size, long rounds, long buffers)
{
	for (long i = 0; i < rounds; i++) {
		const size_t length = size + (size_t)(i / buffers % (long)(size / 4));
		blocks[i % buffers] = realloc(blocks[i % buffers], length);
		blocks[i % buffers][length - 1] = 1;
	}
}

/* One block goes back and forth between two sizes. */
static void swing(size_t size, long rounds)
{
	for (long i = 0; i < rounds; i++)
		blocks[0] = realloc(blocks[0], i % 2 ? size : size / 2);
}

/* The program maps memory for itself, writes to one page, and unmaps it. */
static void map(size_t size, long rounds)
{
	for (long i = 0; i < rounds; i++) {
		blocks[0] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		                 -1, 0);
		blocks[0][0] = 1;
		munmap(blocks[0], size);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	const size_t size = strtoul(argv[2], NULL, 10);
	const long rounds = strtol(argv[3], NULL, 10);
	if (strcmp(argv[1], "churn") == 0)
		churn(size, rounds);
	else if (strcmp(argv[1], "swing") == 0)
		swing(size, rounds);
	else if (strcmp(argv[1], "map") == 0)
		map(size, rounds);
	else
		append(size, rounds, strcmp(argv[1], "append") == 0 ? 1 : LIVE);
	return 0;
}
