/* An integrator asks for the slope of a small system twice a step, and gets a new vector each time.
 *
 * batch: later
 * cause: small-calls
 * remedy: reuse
 * improves: allocations 1000
 */
#include "plumbing.h"
#include <cmath>
#include <vector>

using State = std::vector<double>;

__attribute__((noinline)) static void lorenz(const State &at, State &slope)
{
	slope.resize(at.size()); /* culprit */
	slope[0] = 10 * (at[1] - at[0]);
	slope[1] = at[0] * (28 - at[2]) - at[1];
	slope[2] = at[0] * at[1] - 8 * at[2] / 3;
}

static void advance(const State &from, const State &at, double time, State &to)
{
	static State kept;
	State fresh;
	State &slope = fixed ? kept : fresh;
	lorenz(at, slope);
	for (size_t i = 0; i < from.size(); i++)
		to[i] = from[i] + time * slope[i];
}

int main(int argc, char **argv)
{
	start(argc, argv);
	State state{1, 1, 1}, middle(3);
	for (int step = 0; step < 24000000; step++) {
		advance(state, state, 0.0005, middle);
		advance(state, middle, 0.001, state);
		if (step % 10000 == 0)
			work(150);
	}
	require(std::isfinite(state[0]));
	report();
}
