/* A text renderer caches glyphs up to a limit, which it reaches late because most lookups hit.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"
#include <list>
#include <random>
#include <unordered_map>
#include <vector>

class GlyphCache
{
	struct Glyph {
		int code;
		std::vector<uint8_t> pixels;
	};
	static const size_t LIMIT = 8000;
	std::list<Glyph> recent;
	std::unordered_map<int, std::list<Glyph>::iterator> index;

      public:
	const std::vector<uint8_t> &get(int code)
	{
		if (auto found = index.find(code); found != index.end()) {
			recent.splice(recent.begin(), recent, found->second);
			return recent.front().pixels;
		}
		if (recent.size() == LIMIT) {
			index.erase(recent.back().code);
			recent.pop_back();
		}
		recent.push_front({code, std::vector<uint8_t>(64 * 64, code)});
		index[code] = recent.begin();
		work(60);
		return recent.front().pixels;
	}
};

int main(int argc, char **argv)
{
	start(argc, argv);
	GlyphCache cache;
	std::mt19937 random(3);
	std::exponential_distribution<> rank(1.0 / 1900);
	for (int i = 0; i < 130000; i++) {
		use(cache.get(int(rank(random))).data());
		work(10);
	}
	report();
}
