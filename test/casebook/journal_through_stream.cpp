/* A small service once copies its whole journal into a stringstream, only to count its lines.
 *
 * batch: first
 * cause: peak
 * remedy: bound
 * improves: peak_rss 5
 */
#include "plumbing.h"

#include <array>
#include <sstream>
#include <string>
#include <vector>

/* Stands for a file of 100 MiB. */
class Journal : public std::streambuf
{
	std::array<char, 4096> block{};
	int blocks_left = 25600;

	int_type underflow() override
	{
		if (blocks_left == 0)
			return traits_type::eof();
		blocks_left--;
		block.fill('j');
		for (size_t end = 127; end < block.size(); end += 128)
			block[end] = '\n';
		setg(block.data(), block.data(), block.data() + block.size());
		return 'j';
	}
};

static long count_lines(std::istream &input)
{
	long count = 0;
	for (std::string line; std::getline(input, line);)
		if (++count % 100 == 0)
			work(10);
	return count;
}

static long check_journal()
{
	Journal journal;
	std::istream file(&journal);
	if (fixed)
		return count_lines(file);
	std::stringstream whole;
	whole << file.rdbuf(); /* culprit */
	return count_lines(whole);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	const std::vector<char> state(8 * MIB, 1);
	use(state.data());
	work(350000);
	require(check_journal() == 25600 * 32);
	work(450000);
	report();
}
