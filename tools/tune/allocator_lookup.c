#include "tune/allocator_lookup.h"

#include "proc/process.h"

#include <string.h>

/* With LD_TRACE_LOADED_OBJECTS, the loader lists a program's libraries and does not run it. */
static char *ask_loader(const char *soname)
{
	g_auto(GStrv) environment = g_get_environ();
	environment = g_environ_setenv(environment, "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
	environment = g_environ_setenv(environment, "LD_PRELOAD", soname, TRUE);
	g_autofree char *listing = NULL, *marker = g_strconcat(soname, " => /", NULL);
	g_spawn_sync(NULL, (char *[]){OUR_PROGRAM, NULL}, environment, G_SPAWN_STDERR_TO_DEV_NULL,
	             NULL, NULL, &listing, NULL, NULL, NULL);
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

const char *why_not_replaceable(const struct profile *profile)
{
	if (!profile || !profile->processes->len)
		return "the command left no profile, so no allocator can be preloaded into it";
	if (*profile_main_process(profile)->variable)
		return "the program's allocator is linked in, and a preloaded one cannot replace "
		       "it: "
		       "--tune tries its settings";
	if (profile_main_process(profile)->bypassed)
		return "the program has its own malloc, which a preloaded allocator cannot replace";
	return NULL;
}

const char *why_not_in_use(const struct profile *profile, const char *path, const char *own)
{
	const char *obstacle = why_not_replaceable(profile);
	if (obstacle)
		return obstacle;
	const char *used = profile_main_process(profile)->allocator;
	if (strcmp(used, own) == 0 && !strstr(path, used))
		return "it was not in use: the library did not load, or has no malloc";
	return NULL;
}
