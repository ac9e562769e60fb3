/* Two threads compare short tags by edit distance, and each comparison allocates its row.
 *
 * batch: later
 * cause: small-calls
 * remedy: reuse
 * improves: allocations 10
 */
#include "plumbing.h"

#include <algorithm>
#include <numeric>
#include <vector>

enum { LENGTH = 3 };

static int distance(const char *left, const char *right, std::vector<int> &row)
{
	row.resize(LENGTH + 1); /* culprit */
	use(row.data());
	std::iota(row.begin(), row.end(), 0);
	for (int i = 0; i < LENGTH; i++) {
		int diagonal = row[0]++;
		for (int j = 0; j < LENGTH; j++) {
			int replaced = diagonal + (left[i] != right[j]);
			diagonal = row[j + 1];
			row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
		}
	}
	return row[LENGTH];
}

static void *compare(void *unused)
{
	const char *tags = "usdeurgbpjpychfcadaudnzdseknokdkkplnczkhuf";
	std::vector<int> kept;
	long total = 0;
	for (int i = 0; i < 14000000; i++) {
		std::vector<int> fresh;
		total += distance(tags + i % 14 * LENGTH, tags + i % 13 * LENGTH,
		                  fixed ? kept : fresh);
	}
	require(total > 0);
	return unused;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	run_threads(2, compare);
	report();
}
