/* Forked workers look up keys in a sorted index that they share and never write.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"

#include <algorithm>
#include <vector>

static std::vector<long> keys;

static void serve(int worker)
{
	srandom(worker + 1);
	long found = 0;
	for (int query = 0; query < 1500000; query++)
		found += std::binary_search(keys.begin(), keys.end(), random() % keys.back());
	require(found > 0);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	keys.resize(5000000);
	long last = 0;
	for (long &key : keys)
		key = last += 1 + random() % 9;
	run_processes(2, serve);
}
