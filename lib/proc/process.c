#include "proc/process.h"

#include "proc/safe_open.h"
#include "profile/profile.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static char *path_in(const char *proc, pid_t tid, const char *name)
{
	return g_strdup_printf("%s/%d/%s", proc, tid, name);
}

static char *read_or_empty(const char *proc, pid_t tid, const char *name)
{
	g_autofree char *path = path_in(proc, tid, name);
	char *text = read_regular(path);
	return text ? text : g_strdup("");
}

static GArray *list_ids(const char *path)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	for (const char *name; directory && (name = g_dir_read_name(directory));)
		if (g_ascii_isdigit(*name))
			g_array_append_vals(ids, &(pid_t){(pid_t)g_ascii_strtoll(name, NULL, 10)},
			                    1);
	return ids;
}

static bool is_live(const char *proc, pid_t tid)
{
	g_autofree char *root = path_in(proc, tid, "root");
	return access(root, F_OK) == 0 || (errno != ENOENT && errno != ESRCH);
}

pid_t live_thread_of(const char *proc, pid_t pid)
{
	if (is_live(proc, pid))
		return pid;
	g_autofree char *tasks = path_in(proc, pid, "task");
	g_autoptr(GArray) threads = list_ids(tasks);
	EACH_VALUE (const pid_t, tid, threads)
		if (is_live(proc, *tid))
			return *tid;
	return 0;
}

int open_process_file(const char *proc, pid_t pid, const char *name, int flags)
{
	g_autofree char *path = path_in(proc, live_thread_of(proc, pid), name);
	return flags & O_PATH ? open(path, flags | O_CLOEXEC) : open_regular(AT_FDCWD, path, flags);
}

char *read_process_file(const char *proc, pid_t pid, const char *name)
{
	return read_or_empty(proc, live_thread_of(proc, pid), name);
}

char *thread_path(pid_t tid, const char *name)
{
	return path_in(OUR_PROC, tid, name);
}

char *read_thread_file(pid_t tid, const char *name)
{
	return read_or_empty(OUR_PROC, tid, name);
}

/* The name is field 2. It may hold anything, and ends at the last bracket. */
uint64_t stat_number(const char *stat, enum stat_field field)
{
	const char *at = strrchr(stat, ')');
	for (enum stat_field passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

const char *status_value(const char *status, const char *key)
{
	const size_t length = strlen(key);
	for (const char *at = status; (at = strstr(at, key)); at += length)
		if ((at == status || at[-1] == '\n') && at[length] == ':')
			return at + length + 1 + strspn(at + length + 1, " \t");
	return "";
}

uint64_t status_number(const char *status, const char *key)
{
	char *unit;
	const uint64_t number = g_ascii_strtoull(status_value(status, key), &unit, 10);
	return g_str_has_prefix(unit, " kB") ? number << 10 : number;
}

uint64_t auxiliary_value(pid_t pid, uint64_t type)
{
	const int fd = open_process_file(OUR_PROC, pid, "auxv", O_RDONLY);
	Elf64_auxv_t entry = {0};
	while (entry.a_type != type && read(fd, &entry, sizeof entry) == sizeof entry)
		continue;
	close(fd);
	return entry.a_type == type ? entry.a_un.a_val : 0;
}

int open_other_proc(int root)
{
	struct statfs system;
	struct stat ours, theirs;
	const int fd = resolve_in_root(root, "/proc", false);
	if (fd < 0 ||
	    (fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
	     stat(OUR_PROC, &ours) == 0 && fstat(fd, &theirs) == 0 && ours.st_dev != theirs.st_dev))
		return fd;
	close(fd);
	return -1;
}

bool is_listed_under(int root, pid_t pid)
{
	g_autofree char *path = thread_path(pid, "");
	const int fd = resolve_in_root(root, path, false);
	return fd >= 0 && close(fd) == 0;
}

bool process_is_running(pid_t pid)
{
	return live_thread_of(OUR_PROC, pid) != 0;
}

GArray *list_threads(pid_t pid)
{
	g_autofree char *tasks = thread_path(pid, "task");
	GArray *threads = list_ids(tasks);
	if (threads->len && !is_live(OUR_PROC, g_array_index(threads, pid_t, 0)))
		g_array_remove_index(threads, 0);
	return threads;
}

GArray *pids_of(pid_t pid)
{
	return g_array_append_val(g_array_new(false, false, sizeof pid), pid);
}

void add_descendants(GArray *pids)
{
	g_autoptr(GArray) all = list_ids(OUR_PROC);
	g_autofree pid_t *parents = g_new(pid_t, all->len);
	for (guint i = 0; i < all->len; i++) {
		g_autofree char *stat = read_thread_file(g_array_index(all, pid_t, i), "stat");
		parents[i] = (pid_t)stat_number(stat, STAT_PARENT);
	}
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	EACH_VALUE (const pid_t, pid, pids)
		g_hash_table_add(known, GINT_TO_POINTER(*pid));
	for (guint before = 0; before < pids->len;) {
		before = pids->len;
		for (guint i = 0; i < all->len; i++) {
			const pid_t pid = g_array_index(all, pid_t, i);
			if (g_hash_table_contains(known, GINT_TO_POINTER(parents[i])) &&
			    pid != getpid() && g_hash_table_add(known, GINT_TO_POINTER(pid)))
				g_array_append_val(pids, pid);
		}
	}
}
