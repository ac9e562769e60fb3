/* Forked workers read one shared image, and each filters its tiles in a small buffer of its own.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

enum { SIDE = 6144, TILE = 512, ACROSS = SIDE / TILE, WORKERS = 2 };

static unsigned char *image;

static void filter_tiles(int worker)
{
	float *tile = malloc(sizeof *tile * TILE * TILE);
	require(tile != NULL);
	for (int i = worker; i < ACROSS * ACROSS; i += WORKERS) {
		const unsigned char *corner = &image[i / ACROSS * TILE * SIDE + i % ACROSS * TILE];
		for (int y = 0; y < TILE; y++)
			for (int x = 0; x < TILE; x++)
				tile[y * TILE + x] = (float)corner[y * SIDE + x] / 255;
		use(tile);
		work(11000);
	}
	free(tile);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	image = malloc((size_t)SIDE * SIDE);
	fill(image, (size_t)SIDE * SIDE);
	run_processes(WORKERS, filter_tiles);
	free(image);
}
