/* A server keeps every rendered page, under a key that seldom comes again.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 5
 */
#include "plumbing.h"

#include <string>
#include <unordered_map>

static std::unordered_map<int, std::string> pages;

static const std::string &page(int key)
{
	if (fixed && pages.size() >= 1000)
		pages.clear();
	std::string &text = pages[key];
	if (text.empty())
		text.assign(3000, 'x'); /* culprit */
	return text;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int request = 0; request < 50000; request++) {
		use(page(request % 5 ? request : 0).data());
		work(16);
	}
	report();
}
