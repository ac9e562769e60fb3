/* A ray tracer returns each candidate hit in a new shared_ptr, and keeps only the nearest.
 *
 * batch: first
 * cause: small-calls
 * remedy: reuse
 * improves: allocations 100
 */
#include "plumbing.h"

#include <memory>

struct Hit {
	double distance, point[3], normal[3];
	int shape;
};

static void intersect(Hit &hit, int ray, int shape)
{
	hit.distance = (ray * 31 + shape * 17) % 101;
	hit.shape = shape;
	use(&hit);
}

static double trace(int ray, const std::shared_ptr<Hit> &kept)
{
	double nearest = 1e9;
	for (int shape = 0; shape < 64; shape++) {
		auto hit = kept ? kept : std::make_shared<Hit>(); /* culprit */
		intersect(*hit, ray, shape);
		if (hit->distance < nearest)
			nearest = hit->distance;
	}
	return nearest;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	const auto kept = fixed ? std::make_shared<Hit>() : nullptr;
	for (int ray = 0; ray < 500000; ray++) {
		double depth = trace(ray, kept);
		use(&depth);
		if (ray % 2 == 0)
			work(1);
	}
	report();
}
