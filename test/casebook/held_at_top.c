/* Freeing one large block raises the trim threshold, so a later burst stays at the top of the heap.
 *
 * batch: first
 * cause: held
 * remedy: setting
 * setting: GLIBC_TUNABLES=glibc.malloc.trim_threshold=131072
 * improves: final_rss 5
 */
#include "plumbing.h"

enum { TILES = 58 };

int main(int argc, char **argv)
{
	start(argc, argv);
	char *archive = malloc(31 * MIB);
	fill(archive, 31 * MIB);
	free(archive);

	char *tiles[TILES];
	for (int i = 0; i < TILES; i++) {
		tiles[i] = malloc(MIB);
		fill(tiles[i], MIB);
		work(500);
	}
	for (int i = 0; i < TILES; i++)
		free(tiles[i]);
	work(1000000);
	report();
}
