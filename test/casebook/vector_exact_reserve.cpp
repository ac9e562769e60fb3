/* A mesh reserves just enough for each new part, so every part moves all that came before.
 *
 * batch: first
 * cause: refaults first-touch slow-calls
 * remedy: reserve
 * improves: faults 10
 */
#include "plumbing.h"

#include <vector>

enum { PARTS = 100, POINTS = 25000 };

static void add_part(std::vector<float> &mesh)
{
	mesh.reserve(mesh.size() + POINTS); /* culprit */
	for (int i = 0; i < POINTS; i++)
		mesh.push_back(static_cast<float>(i));
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<float> mesh;
	if (fixed)
		mesh.reserve(static_cast<size_t>(PARTS) * POINTS);
	for (int part = 0; part < PARTS; part++) {
		add_part(mesh);
		work(4000);
	}
	use(mesh.data());
	report();
}
