/* A road map is loaded, and then searched for shortest routes with arrays that are kept.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

#include <algorithm>
#include <functional>
#include <vector>

enum { SIDE = 600, NODES = SIDE * SIDE, DEGREE = 4 };

struct Road {
	int to, length;
};

struct Router {
	std::vector<int> distances;
	std::vector<std::pair<int, int>> frontier;

	void search(const std::vector<Road> &roads, int from)
	{
		distances.assign(NODES, INT32_MAX);
		reach(from, 0);
		while (!frontier.empty()) {
			std::pop_heap(frontier.begin(), frontier.end(), std::greater<>());
			auto [distance, node] = frontier.back();
			frontier.pop_back();
			if (distance > distances[node])
				continue;
			for (int i = node * DEGREE; i < (node + 1) * DEGREE; i++)
				reach(roads[i].to, distance + roads[i].length);
		}
	}

	void reach(int node, int distance)
	{
		if (distance >= distances[node])
			return;
		distances[node] = distance;
		frontier.emplace_back(distance, node);
		std::push_heap(frontier.begin(), frontier.end(), std::greater<>());
	}
};

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<Road> roads;
	roads.reserve(NODES * DEGREE);
	for (int node = 0; node < NODES; node++)
		for (int step : {1, -1, +SIDE, -SIDE})
			roads.push_back({(node + step + NODES) % NODES, 1 + int(random() % 99)});
	Router router;
	for (int query = 0; query < 18; query++) {
		router.search(roads, query * 7919);
		use(router.distances.data());
	}
	report();
}
