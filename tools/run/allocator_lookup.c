#include "run/allocator_lookup.h"

#include <glib.h>
#include <string.h>

/* With LD_TRACE_LOADED_OBJECTS, the loader lists a program's libraries and does not run it. */
static char *ask_loader(const char *soname)
{
	g_auto(GStrv) environment = g_get_environ();
	environment = g_environ_setenv(environment, "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
	environment = g_environ_setenv(environment, "LD_PRELOAD", soname, TRUE);
	g_autofree char *listing = NULL, *marker = g_strconcat(soname, " => /", NULL);
	g_spawn_sync(NULL, (char *[]){"/proc/self/exe", NULL}, environment,
	             G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL, NULL);
	const char *line = listing ? strstr(listing, marker) : NULL;
	if (!line)
		return NULL;
	const char *path = line + strlen(marker) - strlen("/"), *end = strstr(path, " (0x");
	return end ? g_strndup(path, (gsize)(end - path)) : NULL;
}

char *find_allocator(const char *name)
{
	static const struct {
		const char *name, *soname;
	} known[] = {
	        {"jemalloc", "libjemalloc.so.2"}, {"mimalloc", "libmimalloc.so.3"},
	        {"mimalloc", "libmimalloc.so.2"}, {"tcmalloc", "libtcmalloc_minimal.so.4"},
	        {"tcmalloc", "libtcmalloc.so.4"},
	};
	if (strcmp(name, "glibc") == 0)
		return g_strdup("");
	char *path = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(known) && !path; i++)
		if (strcmp(name, known[i].name) == 0)
			path = ask_loader(known[i].soname);
	if (!path && strstr(name, ".so") && !strchr(name, '/'))
		path = ask_loader(name);
	if (!path && g_file_test(name, G_FILE_TEST_IS_REGULAR))
		path = g_canonicalize_filename(name, NULL);
	return path;
}
