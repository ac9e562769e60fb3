#include "recover/scratch.h"

#include "cli/terminal.h"
#include "log/text.h"
#include "proc/safe_open.h"
#include "reader/directory.h"
#include "reader/record_file.h"
#include "recover/injected_records.h"
#include "recover/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Only a folder with this file is ever removed. The file is locked while the folder is in use, and
 * stays empty unless the folder is marked as ordinary. */
#define MARKER ".wallprof-scratch"
#define FOLDER_PREFIX "run-"

enum { ORDINARY_FOLDERS_KEPT = 16, KEPT_SECONDS = 7 * 24 * 3600 };

struct folder {
	const char *path;
	struct timespec changed;
	bool is_ordinary;
};

static char *marker_of(const char *folder)
{
	return g_build_filename(folder, MARKER, NULL);
}

static char *home_of_folders(void)
{
	char *home = private_directory();
	return home ? home : g_strdup(g_get_tmp_dir());
}

/* Returns a locked descriptor of the new folder's marker, or -1. */
static int make_folder(char **folder)
{
	g_autofree char *home = home_of_folders();
	*folder = g_build_filename(home, FOLDER_PREFIX "XXXXXX", NULL);
	if (!g_mkdtemp(*folder))
		return -1;
	g_autofree char *marker = marker_of(*folder);
	const int fd = open(marker, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd >= 0)
		flock(fd, LOCK_EX);
	return fd;
}

char *scratch_make(void)
{
	static int lock = -1;
	char *folder;
	if (lock >= 0)
		close(lock);
	lock = make_folder(&folder);
	if (lock < 0)
		die("cannot create %s: %s", folder, g_strerror(errno));
	return folder;
}

static bool has_ended(const char *record)
{
	const int fd = open_regular(AT_FDCWD, record, O_RDONLY | O_NOFOLLOW);
	if (fd < 0)
		return false;
	const bool is_in_use = record_is_in_use(fd);
	close(fd);
	return !is_in_use;
}

enum contents { ONLY_LOGS, ENDED_RECORDS, LIVE_RECORDS };

static enum contents contents_of(const char *folder)
{
	g_autoptr(GPtrArray) paths = list_directory(folder, NULL);
	enum contents contents = ONLY_LOGS;
	for (guint i = 0; paths && i < paths->len && contents != LIVE_RECORDS; i++)
		if (g_str_has_suffix(paths->pdata[i], RECORD_SUFFIX))
			contents = has_ended(paths->pdata[i]) ? ENDED_RECORDS : LIVE_RECORDS;
	return contents;
}

void scratch_mark_ordinary(const char *folder)
{
	g_autofree char *marker = marker_of(folder);
	(void)!truncate(marker, 1);
}

void scratch_disown(const char *folder)
{
	g_autofree char *marker = marker_of(folder);
	unlink(marker);
}

void scratch_remove(const char *folder)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		if (g_pattern_match_simple("wallprof.*.log", name) ||
		    g_str_has_prefix(name, ".wallprof") || g_str_has_suffix(name, RECORD_SUFFIX))
			unlink(path);
	}
	rmdir(folder);
}

static bool is_expired(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && time(NULL) - status.st_mtime > KEPT_SECONDS;
}

static void add_if_idle(GArray *folders, const char *path)
{
	struct stat folder, marker;
	if (!g_str_has_prefix(base_name(path), FOLDER_PREFIX) || lstat(path, &folder) != 0 ||
	    !S_ISDIR(folder.st_mode) || folder.st_uid != geteuid())
		return;
	g_autofree char *name = marker_of(path);
	const int fd = open_regular(AT_FDCWD, name, O_RDONLY | O_NOFOLLOW);
	if (fd < 0)
		return;
	if (flock(fd, LOCK_SH | LOCK_NB) == 0 && fstat(fd, &marker) == 0)
		g_array_append_vals(folders,
		                    &(struct folder){path, folder.st_mtim, marker.st_size > 0}, 1);
	close(fd);
}

static int newer_first(const void *a, const void *b)
{
	const struct timespec first = ((const struct folder *)a)->changed,
	                      second = ((const struct folder *)b)->changed;
	return first.tv_sec == second.tv_sec ? COMPARE(second.tv_nsec, first.tv_nsec)
	                                     : COMPARE(second.tv_sec, first.tv_sec);
}

/* No time tells when a record's process died: an idle server's record is old at once. So a record
 * first becomes a log, which changes its folder and begins the folder's time anew. */
static void retire(const char *folder)
{
	g_autofree char *marker = marker_of(folder);
	const enum contents contents = contents_of(folder);
	if (contents == ENDED_RECORDS) {
		(void)!truncate(marker, 0);
		recover_run(folder, 0);
	}
	if (contents == ONLY_LOGS || (contents == ENDED_RECORDS && is_expired(folder)))
		scratch_remove(folder);
}

static void tidy_folders(void)
{
	g_autofree char *home = home_of_folders();
	g_autoptr(GPtrArray) paths = list_directory(home, NULL);
	g_autoptr(GArray) folders = g_array_new(false, false, sizeof(struct folder));
	for (guint i = 0; paths && i < paths->len; i++)
		add_if_idle(folders, paths->pdata[i]);
	g_array_sort(folders, newer_first);
	guint ordinary = 0;
	EACH_VALUE (const struct folder, folder, folders)
		if ((folder->is_ordinary && ++ordinary > ORDINARY_FOLDERS_KEPT) ||
		    is_expired(folder->path))
			retire(folder->path);
}

/* The records become logs in a new folder, for the reason that retire() gives. */
static void tidy_records(void)
{
	g_autoptr(GPtrArray) all = list_private_records(false), expired = g_ptr_array_new();
	EACH (char, path, all)
		if (is_expired(path) && has_ended(path))
			g_ptr_array_add(expired, path);
	g_autofree char *folder = NULL;
	const int lock = expired->len ? make_folder(&folder) : -1;
	if (lock < 0)
		return;
	if (salvage_records(expired, folder))
		say("old records of killed processes are now logs in %s, for a week", folder);
	else
		scratch_remove(folder);
	close(lock);
}

void scratch_tidy(void)
{
	const int root = open("/", O_PATH | O_CLOEXEC);
	remove_ended_injected_records(root);
	close(root);
	tidy_folders();
	tidy_records();
}
