/* A recording of known length grows by a fixed step, and each step copies it to a new array.
 *
 * batch: later
 * cause: refaults first-touch
 * remedy: reserve
 * improves: faults 8
 */
#include "plumbing.h"
#include <algorithm>
#include <memory>

constexpr size_t STEP = 256 * KIB, PACKET = 4 * KIB, TOTAL = 14 * MIB;

struct Recording {
	std::unique_ptr<float[]> samples;
	size_t size = 0, capacity = 0;

	void grow_to(size_t wanted)
	{
		std::unique_ptr<float[]> larger(new float[wanted]); /* culprit */
		std::copy_n(samples.get(), size, larger.get());
		samples = std::move(larger);
		capacity = wanted;
	}

	void append(const float *packet)
	{
		if (size + PACKET > capacity)
			grow_to(capacity + STEP);
		std::copy_n(packet, PACKET, samples.get() + size);
		size += PACKET;
	}
};

int main(int argc, char **argv)
{
	start(argc, argv);
	Recording recording;
	if (fixed)
		recording.grow_to(TOTAL);
	float packet[PACKET];
	for (int number = 0; recording.size < TOTAL; number++) {
		std::fill_n(packet, PACKET, static_cast<float>(number));
		work(220);
		recording.append(packet);
	}
	use(recording.samples.get());
	report();
}
