/* An export appends lines to one string, which doubles until it holds the whole document.
 *
 * batch: first
 * cause: refaults first-touch
 * remedy: reserve
 * improves: faults 1.5
 */
#include "plumbing.h"

#include <string>

enum { LINES = 280000, LINE_SIZE = 128 };

static void export_table()
{
	const std::string line(LINE_SIZE, 'x');
	std::string document;
	if (fixed)
		document.reserve(LINES * line.size());
	for (int i = 0; i < LINES; i++)
		document += line; /* culprit */
	use(document.data());
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int table = 0; table < 7; table++) {
		work(50000);
		export_table();
	}
	report();
}
