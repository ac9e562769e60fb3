#include "recover/injected_records.h"

#include "proc/process.h"
#include "proc/safe_open.h"
#include "reader/record_file.h"
#include "record/injection.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

static GDir *list_entries(int directory)
{
	g_autofree char *path = path_of_descriptor(directory);
	return g_dir_open(path, 0, NULL);
}

/* On overlayfs only its threads show a record to be in use, and an idle host has none in it. */
static bool may_be_idle(int fd, int root)
{
	struct statfs system;
	struct record header;
	return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
	       record_read_header(fd, &header) && is_listed_under(root, (pid_t)header.identity.pid);
}

void spare_injected_records(int directory)
{
	fcntl(directory, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

static bool is_spared(int directory)
{
	struct flock lock = {.l_type = F_WRLCK};
	return fcntl(directory, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void remove_from_home(int home, int root)
{
	g_autoptr(GDir) entries = is_spared(home) ? NULL : list_entries(home);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		const int fd = g_str_has_suffix(name, INJECTED_SUFFIX RECORD_SUFFIX)
		                       ? open_regular(home, name, O_RDONLY | O_NOFOLLOW)
		                       : -1;
		if (fd < 0)
			continue;
		if (!record_is_in_use(fd) && !may_be_idle(fd, root))
			unlinkat(home, name, 0);
		close(fd);
	}
}

static void remove_below(int parent, int root)
{
	g_autoptr(GDir) entries = list_entries(parent);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		const int home = g_str_has_prefix(name, "wallprof-")
		                         ? openat(parent, name,
		                                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
		                         : -1;
		if (home < 0)
			continue;
		remove_from_home(home, root);
		close(home);
	}
}

void remove_ended_injected_records(int root)
{
	const char *const parents[] = {SPARE_DIRECTORIES};
	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		const int parent = resolve_in_root(root, parents[i], true);
		if (parent < 0)
			continue;
		remove_below(parent, root);
		close(parent);
	}
}
