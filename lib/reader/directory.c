#include "reader/directory.h"

#include "log/text.h"
#include "record/record.h"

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

static bool is_private(const char *path, bool of_any_user)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && !(status.st_mode & 077) &&
	       (of_any_user || status.st_uid == geteuid());
}

char *private_directory(void)
{
	const char *const parents[] = {g_getenv("TMPDIR"), SPARE_DIRECTORIES};
	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		if (!parents[i] || *parents[i] != '/')
			continue;
		g_autofree char *path = g_strdup_printf("%s/wallprof-%u", parents[i], geteuid());
		mkdir(path, 0700);
		if (is_private(path, false) && access(path, W_OK) == 0)
			return g_steal_pointer(&path);
	}
	return NULL;
}

static void add_records_in(const char *directory, GPtrArray *records)
{
	g_autoptr(GPtrArray) paths = list_directory(directory, NULL);
	for (guint i = 0; paths && i < paths->len; i++)
		if (g_str_has_suffix(paths->pdata[i], RECORD_SUFFIX))
			g_ptr_array_add(records, g_strdup(paths->pdata[i]));
}

static void add_private_records(const char *parent, bool of_every_user, GPtrArray *records)
{
	g_autofree char *own = g_strdup_printf("%s/wallprof-%u", parent, geteuid());
	g_autoptr(GPtrArray) homes = of_every_user ? list_directory(parent, NULL) : NULL;
	if (!homes && is_private(own, false))
		add_records_in(own, records);
	for (guint i = 0; homes && i < homes->len; i++)
		if (g_str_has_prefix(base_name(homes->pdata[i]), "wallprof-") &&
		    is_private(homes->pdata[i], true))
			add_records_in(homes->pdata[i], records);
}

GPtrArray *list_private_records(bool of_every_user)
{
	const char *const parents[] = {g_getenv("TMPDIR"), SPARE_DIRECTORIES};
	const bool has_tmpdir = parents[0] && *parents[0] == '/';
	GPtrArray *records = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = has_tmpdir ? 0 : 1; i < COUNT_OF(parents); i++)
		if (i == 0 || !has_tmpdir || !is_same_file(parents[i], parents[0]))
			add_private_records(parents[i], of_every_user, records);
	return records;
}

bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}
