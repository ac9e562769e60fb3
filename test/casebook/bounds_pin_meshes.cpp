/* A viewer frees its meshes after the upload, but the small boxes among them pin the pages.
 *
 * batch: first
 * cause: held
 * remedy: group
 * improves: final_rss 5
 */
#include "plumbing.h"
#include <malloc.h>
#include <memory>
#include <vector>

struct Box {
	float low[3], high[3];
};

static const size_t MESHES = 70000;

static void load_scene(std::vector<std::unique_ptr<Box>> &boxes)
{
	if (fixed)
		for (auto &box : boxes)
			box = std::make_unique<Box>();
	std::vector<std::vector<float>> meshes(MESHES);
	for (size_t i = 0; i < MESHES; i++) {
		meshes[i].assign(400 + i * 53 % 500, float(i) * 0.5f);
		if (!fixed)
			boxes[i] = std::make_unique<Box>(); /* culprit */
		boxes[i]->low[0] = meshes[i].front();
		boxes[i]->high[0] = meshes[i].back();
	}
	for (const auto &mesh : meshes) {
		use(mesh.data());
		work(2);
	}
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<std::unique_ptr<Box>> boxes(MESHES);
	load_scene(boxes);
	malloc_trim(0);
	for (size_t frame = 0; frame < 400; frame++) {
		for (size_t i = frame % 100; i < MESHES; i += 100)
			require(boxes[i]->low[0] <= boxes[i]->high[0]);
		work(5000);
	}
	report();
}
