#include "attach/search.h"

#include "profile/profile.h"
#include "record/injection.h"
#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first thread may have exited, and then the process's own files are empty. */
static char *directory_of_live_thread(pid_t pid)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) directory = g_dir_open(tasks, 0, NULL);
	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		g_autofree char *root = g_build_filename(tasks, name, "root", NULL);
		if (access(root, F_OK) == 0 || errno != ENOENT)
			return g_build_filename(tasks, name, NULL);
	}
	return NULL;
}

/* The path in `maps` is that in the process's mount namespace. After a chroot in this one, it is
 * also the path from here. */
static bool open_record(const char *thread, const char *path, ino_t inode,
                        struct found_record *found, GError **error)
{
	g_autofree char *inside = g_build_filename(thread, "root", path, NULL);
	const char *const candidates[] = {inside, path};
	int problem = ENOENT;
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		struct stat status;
		const int fd = open(candidates[i], O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
		problem = fd < 0 && errno != ENOENT ? errno : problem;
		if (fd >= 0 && fstat(fd, &status) == 0 && (i == 0 || status.st_ino == inode)) {
			found->fd = fd;
			found->path = g_strdup(candidates[i]);
			return true;
		}
		if (fd >= 0)
			close(fd);
	}
	return FAIL(error, "cannot open its record %s: %s%s", path, g_strerror(problem),
	            problem == EACCES ? "; run this command as the user who started it, or as root"
	                              : "");
}

bool find_record_of(pid_t pid, struct found_record *found, GError **error)
{
	*found = (struct found_record){.fd = -1};
	g_autofree char *thread = directory_of_live_thread(pid), *maps = NULL;
	if (!thread)
		return FAIL(error, "there is no such process");
	g_autofree char *name = g_build_filename(thread, "maps", NULL);
	if (!g_file_get_contents(name, &maps, NULL, NULL))
		return FAIL(error, "permission denied: run this command as its user, or as root if "
		                   "it has changed its user");
	g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
	for (char **line = lines; *line; line++) {
		const char *path = strchr(*line, '/');
		g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
		if (!path || g_strv_length(fields) < 6)
			continue;
		const char *file = strrchr(path, '/');
		found->has_library |= g_str_has_prefix(file, "/libwallprof.so");
		if (!g_str_has_prefix(file, "/wallprof.") || g_ascii_strtoull(fields[2], NULL, 16))
			continue;
		found->is_injected |= strstr(file, INJECTED_SUFFIX RECORD_SUFFIX) != NULL;
		if (!found->is_injected && g_str_has_suffix(file, RECORD_SUFFIX " (deleted)"))
			return FAIL(error, "its record was deleted: %s", path);
		if (g_str_has_suffix(file, RECORD_SUFFIX))
			return open_record(thread, path, g_ascii_strtoull(fields[4], NULL, 10),
			                   found, error);
	}
	return true;
}

void found_record_deinit(struct found_record *found)
{
	if (found->fd >= 0)
		close(found->fd);
	g_free(found->path);
}

/* Returns the parent of a running process, or 0. Its name may hold anything, and ends at the last
 * bracket. */
static pid_t parent_of(const char *pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%s/stat", pid), *text = NULL;
	const char *end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
	return end && strlen(end) > strlen(") S ")
	               ? (pid_t)g_ascii_strtoll(end + strlen(") S "), NULL, 10)
	               : 0;
}

GArray *find_descendants(const GArray *roots)
{
	g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL),
	                      wanted = g_hash_table_new(NULL, NULL);
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	for (const char *name; proc && (name = g_dir_read_name(proc));)
		if (g_ascii_isdigit(*name))
			g_hash_table_insert(parents,
			                    GINT_TO_POINTER(g_ascii_strtoll(name, NULL, 10)),
			                    GINT_TO_POINTER(parent_of(name)));
	g_hash_table_remove(parents, GINT_TO_POINTER(getpid()));
	EACH_VALUE (const pid_t, root, roots)
		g_hash_table_add(wanted, GINT_TO_POINTER(*root));

	GArray *descendants = g_array_new(false, false, sizeof(pid_t));
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, parents);
	for (void *process, *ancestor; g_hash_table_iter_next(&iterator, &process, &ancestor);) {
		/* Ids may be reused during the scan, so the steps are bounded. */
		for (guint steps = g_hash_table_size(parents);
		     steps && ancestor && !g_hash_table_contains(wanted, ancestor); steps--)
			ancestor = g_hash_table_lookup(parents, ancestor);
		if (ancestor && g_hash_table_contains(wanted, ancestor))
			g_array_append_vals(descendants, &(pid_t){GPOINTER_TO_INT(process)}, 1);
	}
	return descendants;
}

bool process_is_running(pid_t pid)
{
	g_autofree char *thread = directory_of_live_thread(pid);
	return thread != NULL;
}
