/* A broker drains a backlog, but the receipts that it made meanwhile lie among the freed messages.
 *
 * batch: first
 * cause: held
 * remedy: group
 * improves: final_rss 5
 */
#include "plumbing.h"

#include <deque>
#include <map>
#include <memory_resource>
#include <string>

static void catch_up(std::pmr::map<int, long> &receipts)
{
	std::deque<std::string> backlog;
	for (int id = 0; id < 100000; id++) {
		backlog.emplace_back(900 + id * 37 % 1200, 'm');
		if (id % 4 == 0)
			receipts.emplace(id, backlog.back().size()); /* culprit */
	}
	for (; !backlog.empty(); backlog.pop_front())
		use(backlog.front().data());
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::pmr::monotonic_buffer_resource apart(MIB);
	std::pmr::map<int, long> receipts(fixed ? &apart : std::pmr::new_delete_resource());
	catch_up(receipts);
	for (int query = 0; query < 40000; query++) {
		use(&receipts.at(query * 28 % 100000));
		work(20);
	}
	report();
}
