/* Loads the plugin that is built from rows.c in a way that leaves its name useless, and calls it.
 * Usage: plugin_host chdir|memfd|unlink PATH */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *open_from_memfd(const char *path)
{
	char name[64];
	const int copy = memfd_create("rows", 0);
	snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
	if (sendfile(copy, open(path, O_RDONLY), NULL, INT_MAX) <= 0)
		return NULL;
	void *plugin = dlopen(name, RTLD_NOW);
	close(copy);
	return plugin;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const char *way = argv[1], *path = argv[2];
	void *plugin = strcmp(way, "memfd") == 0 ? open_from_memfd(path) : dlopen(path, RTLD_NOW);
	if (!plugin || (strcmp(way, "unlink") == 0 && unlink(path) != 0) || chdir("/") != 0)
		return 1;
	((void (*)(void))dlsym(plugin, "build_rows"))();
	return 0;
}
