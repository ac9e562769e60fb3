/* An aligner fills a table of moves row by row, and needs all of it to trace the best path back.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"
#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <vector>

static const size_t LENGTH = 12000;
enum Move { BOTH, UP, LEFT };

int main(int argc, char **argv)
{
	start(argc, argv);
	std::mt19937 random(5);
	std::string first(LENGTH, 'A'), second(LENGTH, 'A');
	for (size_t i = 0; i < LENGTH; i++) {
		first[i] = "ACGT"[random() % 4];
		second[i] = random() % 5 ? first[i] : "ACGT"[random() % 4];
	}
	/* Four moves fit in a byte, and only two rows of scores are kept. */
	std::unique_ptr<uint8_t[]> moves(new uint8_t[LENGTH * LENGTH / 4]);
	std::vector<int> above(LENGTH + 1), scores(LENGTH + 1);
	for (size_t row = 0; row < LENGTH; row++) {
		uint8_t *packed = &moves[row * LENGTH / 4];
		std::fill_n(packed, LENGTH / 4, 0);
		for (size_t column = 0; column < LENGTH; column++) {
			int both = above[column] + (first[row] == second[column] ? 2 : -1);
			int up = above[column + 1] - 2, left = scores[column] - 2;
			int best = scores[column + 1] = std::max({both, up, left});
			packed[column / 4] |= (best == both ? BOTH
			                       : best == up ? UP
			                                    : LEFT)
			                      << column % 4 * 2;
		}
		above.swap(scores);
		work(60);
	}
	size_t paired = 0;
	for (long row = LENGTH - 1, column = LENGTH - 1; row >= 0 && column >= 0;) {
		int move = moves[(row * LENGTH + column) / 4] >> column % 4 * 2 & 3;
		paired += move == BOTH;
		row -= move != LEFT;
		column -= move != UP;
	}
	require(paired > LENGTH / 2);
	report();
}
