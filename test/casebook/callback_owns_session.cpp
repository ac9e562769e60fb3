/* A session stores a callback that holds a shared_ptr to the session, so none is ever destroyed.
 *
 * batch: first
 * cause: growth
 * remedy: bound
 * improves: final_rss 10
 */
#include "plumbing.h"

#include <array>
#include <functional>
#include <memory>

struct Session {
	std::array<char, 6000> input;
	std::function<void()> on_read;
};

static void parse(Session &session)
{
	fill(session.input.data(), session.input.size());
	work(35);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::array<std::shared_ptr<Session>, 200> open;
	for (size_t i = 0; i < 22000; i++) {
		auto session = std::make_shared<Session>(); /* culprit */
		if (fixed)
			session->on_read = [raw = session.get()] { parse(*raw); };
		else
			session->on_read = [session] { parse(*session); };
		session->on_read();
		open[i % open.size()] = session;
	}
	report();
}
