/* A reader passes chunks to a slower writer through a short queue, and waits when it is full.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

#include <condition_variable>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

enum { CHUNKS = 1500, DEPTH = 32 };

int main(int argc, char **argv)
{
	start(argc, argv);
	std::queue<std::vector<char>> chunks;
	std::mutex mutex;
	std::condition_variable changed;
	std::thread reader([&] {
		for (int i = 0; i < CHUNKS; i++) {
			std::vector<char> chunk(64 * KIB, char(i));
			work(150);
			std::unique_lock lock(mutex);
			changed.wait(lock, [&] { return chunks.size() < DEPTH; });
			chunks.push(std::move(chunk));
			changed.notify_one();
		}
	});
	for (int i = 0; i < CHUNKS; i++) {
		std::unique_lock lock(mutex);
		changed.wait(lock, [&] { return !chunks.empty(); });
		const std::vector<char> chunk = std::move(chunks.front());
		chunks.pop();
		changed.notify_one();
		lock.unlock();
		use(chunk.data());
		work(600);
	}
	reader.join();
	report();
}
