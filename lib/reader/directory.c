#include "reader/directory.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *list_directory(const char *directory, GError **error)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, error);
	if (!entries)
		return NULL;
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	for (const char *name; (name = g_dir_read_name(entries));)
		if (*name != '.')
			g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
	g_ptr_array_sort(paths, by_text);
	return paths;
}

char *private_directory(bool create)
{
	const char *parent = g_getenv("TMPDIR");
	g_autofree char *path = g_strdup_printf(
	        "%s/wallprof-%u", parent && *parent == '/' ? parent : "/tmp", geteuid());
	struct stat status;
	if (create)
		mkdir(path, 0700);
	const bool own = lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
	                 status.st_uid == geteuid() && !(status.st_mode & 077);
	return own ? g_steal_pointer(&path) : NULL;
}

bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}
