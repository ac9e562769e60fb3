/* Each connection clears its output buffer, which keeps the capacity of its largest reply.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 8
 */
#include "plumbing.h"

#include <random>
#include <vector>

struct Connection {
	std::vector<char> output;

	void reply(size_t size)
	{
		output.assign(size, 'x'); /* culprit */
		use(output.data());
		output.clear();
		if (fixed && output.capacity() > 16 * KIB)
			output.shrink_to_fit();
	}
};

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<Connection> connections(1500);
	std::minstd_rand random(1);
	for (int i = 0; i < 40000; i++) {
		size_t size = i % 70 == 0 ? 300 * KIB + random() % (200 * KIB) : 600;
		connections[random() % connections.size()].reply(size);
		work(20);
	}
	report();
}
