/* Lowers its limits on address space and file size, and still expects to use what is left.
 * Marked: 100 x 4099 bytes. */
#include "host.h"

#include <sys/resource.h>

int main(void)
{
	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20}) == 0);
	CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0);
	void *volatile most = malloc(96 << 20);
	CHECK(most);
	free(most);
	marked(100);
	puts("tight_limits ok");
	return 0;
}
