/* Forked workers each decode one recording of known length into a vector that keeps doubling.
 *
 * batch: later
 * cause: refaults first-touch
 * remedy: reserve
 * improves: faults 1.6
 */
#include "plumbing.h"

#include <vector>

enum { SAMPLES = 17000000 };

static void decode(int worker)
{
	std::vector<float> samples;
	if (fixed)
		samples.reserve(SAMPLES);
	for (int i = 0; i < SAMPLES; i++)
		samples.push_back(float((i + worker) & 255)); /* culprit */
	use(samples.data());
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int batch = 0; batch < 4; batch++) {
		run_processes(2, decode);
		work(20000);
	}
}
