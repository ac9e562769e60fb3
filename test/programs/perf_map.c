/* Allocates from generated x86-64 code. It describes that in a map for perf, in the file that it is
 * given, where an older function had the same place. It prints its process id. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	/* push %rbp; call *%rsi; pop %rbp; ret */
	static const unsigned char bytes[] = {0x55, 0xff, 0xd6, 0x5d, 0xc3};
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc != 2 || code == MAP_FAILED ||
	    mprotect(memcpy(code, bytes, sizeof bytes), 4096, PROT_READ | PROT_EXEC) != 0)
		return 1;
	FILE *map = fopen(argv[1], "w");
	if (!map)
		return 1;
	fprintf(map, "%lx 100 older\nnot a function\n%p 5 JS:*rows app.js@1.cold\n",
	        (unsigned long)code, code);
	printf("%d\n", getpid());
	void *(*volatile generated)(size_t, void *(*)(size_t)) = code;
	for (int i = 0; i < 1000; i++)
		free(generated(100, malloc));
	return fclose(map);
}
