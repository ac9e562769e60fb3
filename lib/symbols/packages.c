#include "symbols/packages.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define DPKG_LISTS "/var/lib/dpkg/info"

/* /lib is a link to /usr/lib, and a package may list its files under either. */
static char *path_without_usr(const char *path)
{
	g_autofree char *real = realpath(path, NULL);
	if (!real)
		return NULL;
	return g_strdup(g_str_has_prefix(real, "/usr/") ? real + strlen("/usr") : real);
}

/* A list has a path on each line, and its first line is the root. */
static bool is_listed(const char *list_name, const char *short_path)
{
	g_autofree char *path = g_build_filename(DPKG_LISTS, list_name, NULL), *list = NULL;
	g_autofree char *line = g_strconcat("\n", short_path, "\n", NULL);
	g_autofree char *usr_line = g_strconcat("\n/usr", short_path, "\n", NULL);
	return g_file_get_contents(path, &list, NULL, NULL) &&
	       (strstr(list, line) || strstr(list, usr_line));
}

static char *owner_of(const char *path)
{
	g_autofree char *short_path = path_without_usr(path);
	g_autoptr(GDir) lists = short_path ? g_dir_open(DPKG_LISTS, 0, NULL) : NULL;
	if (!lists)
		return NULL;
	for (const char *name = g_dir_read_name(lists); name; name = g_dir_read_name(lists))
		if (g_str_has_suffix(name, ".list") && is_listed(name, short_path))
			return g_strndup(name,
			                 MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
	return NULL;
}

char *debug_package_of(const char *path)
{
	g_autofree char *owner = owner_of(path);
	if (!owner)
		return NULL;
	/* Debian makes NAME-dbgsym for every package, but for a few that have one of their own. */
	if (g_str_equal(owner, "libc6"))
		return g_strdup("libc6-dbg");
	const char *python = strstr(owner, "python3.");
	if (python)
		return g_strdup_printf("%.*s-dbg", (int)strcspn(python, "-"), python);
	return g_strconcat(owner, "-dbgsym", NULL);
}

bool is_in_system_folder(const char *path)
{
	return g_regex_match_simple("^(/usr)?/(s?bin|lib[^/]*)/", path, 0, 0);
}
