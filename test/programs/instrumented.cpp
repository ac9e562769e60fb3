/* Built with -finstrument-functions. */
#include <cstdlib>
#include <unistd.h>

#define FUNCTION __attribute__((noinline))
static volatile long sink;

namespace app
{
FUNCTION static void tiny()
{
	sink = sink + 1;
}

FUNCTION static void thrower()
{
	throw 1;
}

FUNCTION static void slow()
{
	void *volatile block = malloc(777);
	free(block);
	usleep(2000);
}
} // namespace app

int main()
{
	for (int i = 0; i < 200000; i++)
		app::tiny();
	for (int i = 0; i < 5; i++) {
		try {
			app::thrower();
		} catch (int) {
		}
		app::slow();
	}
}
