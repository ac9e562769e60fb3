/* Forked workers smooth their own bands of one shared grid, so they write much and copy nothing.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"

#define SIDE 1600
#define WORKERS 2

struct plate {
	pthread_barrier_t turn;
	float cells[2][SIDE][SIDE];
};

static struct plate *plate;

static void smooth(int worker)
{
	int band = (SIDE - 2) / WORKERS, first = 1 + worker * band;
	for (int step = 0; step < 1500; step++) {
		float(*from)[SIDE] = plate->cells[step % 2];
		float(*to)[SIDE] = plate->cells[1 - step % 2];
		for (int y = first; y < first + band; y++)
			for (int x = 1; x < SIDE - 1; x++)
				to[y][x] = 0.25F * (from[y - 1][x] + from[y + 1][x] +
				                    from[y][x - 1] + from[y][x + 1]);
		pthread_barrier_wait(&plate->turn);
	}
}

int main(int argc, char **argv)
{
	start(argc, argv);
	const int flags = MAP_SHARED | MAP_ANONYMOUS;
	plate = mmap(NULL, sizeof *plate, PROT_READ | PROT_WRITE, flags, -1, 0);
	require(plate != MAP_FAILED);
	pthread_barrierattr_t shared;
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&plate->turn, &shared, WORKERS);
	for (int y = 0; y < SIDE; y++)
		for (int x = 0; x < SIDE; x++)
			plate->cells[0][y][x] = plate->cells[1][y][x] = (float)(1 + x * y % 97);
	run_processes(WORKERS, smooth);
}
