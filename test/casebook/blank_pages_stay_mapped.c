/* A scanner maps a canvas for each page, and the early return for a blank page skips munmap.
 *
 * batch: later
 * cause: growth
 * remedy: none
 * improves: final_rss 10
 */
#include "plumbing.h"

#define CANVAS_SIZE (192 * KIB)

static unsigned char *new_canvas(void)
{
	const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
	return mmap(NULL, CANVAS_SIZE, access, flags, -1, 0); /* culprit */
}

static bool scan(int page)
{
	unsigned char *canvas = new_canvas();
	fill(canvas, CANVAS_SIZE);
	work(1500);
	if (page % 2 == 1) {
		if (fixed)
			munmap(canvas, CANVAS_SIZE);
		return false;
	}
	work(1500);
	munmap(canvas, CANVAS_SIZE);
	return true;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	int printed = 0;
	for (int page = 0; page < 800; page++)
		printed += scan(page);
	require(printed == 400);
	report();
}
