/* A pricing service swaps in a new table now and then, and the old one goes with its last reader.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"
#include <atomic>
#include <memory>
#include <numeric>
#include <vector>

using Rates = std::vector<double>;

static std::shared_ptr<const Rates> current;
static std::atomic<long> quotes;

static void reload(double base)
{
	auto rates = std::make_shared<Rates>(400000);
	std::iota(rates->begin(), rates->end(), base);
	std::atomic_store(&current, std::shared_ptr<const Rates>(std::move(rates)));
}

static void *serve(void *argument)
{
	for (size_t request = 1; request <= 7000; request++) {
		if (!argument && request % 1200 == 0)
			reload(static_cast<double>(request));
		std::shared_ptr<const Rates> rates = std::atomic_load(&current);
		auto first = rates->begin() + static_cast<long>(request * 7919 % 399000);
		std::vector<double> legs(first, first + 40);
		work(180);
		quotes += std::accumulate(legs.begin(), legs.end(), 0.0) > 0;
	}
	return nullptr;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	reload(1);
	run_threads(2, serve);
	require(quotes == 14000);
	report();
}
