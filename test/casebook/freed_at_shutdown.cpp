/* An editor keeps every undo step. It frees them all as it ends, so no leak checker complains.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: peak_rss 5
 */
#include "plumbing.h"

#include <deque>
#include <vector>

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<char> document(20 * KIB);
	std::deque<std::vector<char>> undo;
	for (size_t edit = 0; edit < 6000; edit++) {
		undo.push_back(document); /* culprit */
		if (fixed && undo.size() > 100)
			undo.pop_front();
		document[edit]++;
		work(130);
	}
	report();
	undo.clear();
	work(30000);
}
