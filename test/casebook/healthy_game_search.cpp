/* A game engine sizes its table of positions once, and overwrites old entries when it is full.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"
#include <algorithm>
#include <vector>

struct Entry {
	uint64_t position;
	int32_t score, depth;
};

static uint64_t play(uint64_t position, uint64_t move)
{
	return (position ^ (move + 1)) * 0x9e3779b97f4a7c15 + 1;
}

static int search(std::vector<Entry> &table, uint64_t position, int depth)
{
	Entry &entry = table[(position >> 20) % table.size()];
	if (entry.position == position && entry.depth == depth)
		return entry.score;
	int best = static_cast<int>(position >> 54) - 512;
	if (depth == 0)
		work(2);
	for (uint64_t move = 0; depth > 0 && move < 8; move++)
		best = std::max(best, -search(table, play(position, move), depth - 1));
	entry = {position, best, depth};
	return best;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<Entry> table(MIB);
	std::vector<int> scores;
	uint64_t position = 1;
	for (uint64_t turn = 0; turn < 160; turn++) {
		scores.push_back(search(table, position, 4));
		position = position * 6364136223846793005 + turn;
	}
	use(scores.data());
	report();
}
