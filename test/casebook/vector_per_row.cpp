/* A parser pushes the cells of each row into a new vector, though it knows their number.
 *
 * batch: first
 * cause: small-calls
 * remedy: reserve
 * improves: allocations 4
 */
#include "plumbing.h"

#include <vector>

enum { COLUMNS = 20 };

static std::vector<double> parse_row(int row)
{
	std::vector<double> cells;
	if (fixed)
		cells.reserve(COLUMNS);
	for (int column = 0; column < COLUMNS; column++)
		cells.push_back(row * 0.5 + column); /* culprit */
	return cells;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<std::vector<double>> window(4096);
	for (int row = 0; row < 5000000; row++) {
		window[row % window.size()] = parse_row(row);
		if (row % 1000 == 0)
			work(60);
	}
	report();
}
