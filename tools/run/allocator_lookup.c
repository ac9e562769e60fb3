#include "run/launch.h"

#include "cli/command.h"
#include "reader/directory.h"
#include "reader/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The loader knows where its libraries are, and says so in place of running the program. */
static char *ask_loader(const char *soname)
{
	g_auto(GStrv) environment =
	        g_environ_setenv(g_get_environ(), "LD_TRACE_LOADED_OBJECTS", "1", true);
	environment = g_environ_setenv(environment, "LD_PRELOAD", soname, true);
	g_autofree char *listing = NULL, *marker = g_strconcat(soname, " => /", NULL);
	g_spawn_sync(NULL, (char *[]){"/proc/self/exe", NULL}, environment,
	             G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL, NULL);
	const char *path = listing ? strstr(listing, marker) : NULL;
	const char *end = path ? strstr(path += strlen(marker) - 1, " (0x") : NULL;
	return end ? g_strndup(path, (gsize)(end - path)) : NULL;
}

char *find_allocator(const char *name)
{
	static const char *const sonames[][2] = {
	        {"jemalloc", "libjemalloc.so.2"}, {"mimalloc", "libmimalloc.so.3"},
	        {"mimalloc", "libmimalloc.so.2"}, {"tcmalloc", "libtcmalloc_minimal.so.4"},
	        {"tcmalloc", "libtcmalloc.so.4"},
	};
	if (strcmp(name, "glibc") == 0)
		return g_strdup("");
	char *path = NULL;
	for (size_t i = 0; i < COUNT_OF(sonames) && !path; i++)
		if (strcmp(name, sonames[i][0]) == 0)
			path = ask_loader(sonames[i][1]);
	if (!path && strstr(name, ".so") && !strchr(name, '/'))
		path = ask_loader(name);
	return path || !g_file_test(name, G_FILE_TEST_IS_REGULAR)
	               ? path
	               : g_canonicalize_filename(name, NULL);
}
