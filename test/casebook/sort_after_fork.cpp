/* Each forked worker sorts the catalogue that it inherited, and so copies all of it.
 * None of the named remedies fits exactly: the parent must sort it before the fork.
 *
 * batch: first
 * cause: copies
 * remedy: none group
 * improves: total_pss 2.5
 */
#include "plumbing.h"

#include <algorithm>
#include <vector>

struct Product {
	uint32_t code;
	char description[252];
};

static std::vector<Product> catalogue;

static bool by_code(const Product &left, const Product &right)
{
	return left.code < right.code;
}

static void prepare()
{
	if (!std::is_sorted(catalogue.begin(), catalogue.end(), by_code))
		std::sort(catalogue.begin(), catalogue.end(), by_code);
}

static void serve(int worker)
{
	prepare();
	Product wanted{};
	for (uint32_t i = 0; i < 20000; i++) {
		wanted.code = (i + worker) * 2654435761U;
		require(std::binary_search(catalogue.begin(), catalogue.end(), wanted, by_code));
		work(18);
	}
}

int main(int argc, char **argv)
{
	start(argc, argv);
	catalogue.resize(250000); /* culprit */
	for (uint32_t i = 0; i < catalogue.size(); i++)
		catalogue[i].code = i * 2654435761U;
	if (fixed)
		prepare();
	run_processes(3, serve);
}
