/* One call site with an inlined frame, which the tests of names build and load in many ways. */
#include <stdlib.h>

void *volatile kept;

static inline __attribute__((always_inline)) void add_row(void)
{
	kept = malloc(100); /* the site */
}

__attribute__((noinline)) void build_rows(void)
{
	for (int i = 0; i < 1000; i++)
		add_row(); /* its caller */
}

int main(void)
{
	build_rows();
	return 0;
}
