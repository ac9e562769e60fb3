/* Clears its environment, changes directory and, as root, drops its user id.
 * Marked: 200 x 4099 bytes, half of them after that. */
#include "host.h"

int main(void)
{
	marked(100);
	CHECK(clearenv() == 0 && chdir("/") == 0 && (getuid() != 0 || setuid(65534) == 0));
	marked(100);
	puts("daemon_drop ok");
	return 0;
}
