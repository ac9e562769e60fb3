/* A solver copies its whole grid at each step, to remember the previous values.
 *
 * batch: later
 * cause: refaults
 * remedy: reuse
 * improves: faults 4
 */
#include "plumbing.h"

#include <vector>

static void relax(std::vector<double> &grid, const std::vector<double> &previous)
{
	for (size_t i = 1; i + 1 < grid.size(); i++)
		grid[i] = (previous[i - 1] + previous[i + 1]) / 2;
	use(grid.data());
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<double> grid(4500000, 1.0), kept;
	for (int step = 0; step < 22; step++) {
		std::vector<double> fresh;
		std::vector<double> &previous = fixed ? kept : fresh;
		previous = grid; /* culprit */
		relax(grid, previous);
		work(10000);
	}
	report();
}
