/* An editor saves a tile for undo at each stroke, and never drops the oldest.
 *
 * batch: later
 * cause: growth
 * remedy: bound
 * improves: final_rss 4
 */
#include "plumbing.h"

#include <deque>
#include <vector>

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<std::vector<char>> canvas(400, std::vector<char>(48 * KIB, 1));
	std::deque<std::vector<char>> history;
	for (int stroke = 0; stroke < 4000; stroke++) {
		std::vector<char> &tile = canvas[random() % canvas.size()];
		history.push_back(tile); /* culprit */
		if (fixed && history.size() > 100)
			history.pop_front();
		if (stroke % 50 == 49)
			history.pop_back();
		fill(tile.data(), tile.size());
		work(200);
	}
	report();
}
