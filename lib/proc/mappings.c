#include "proc/mappings.h"

#include "log/text.h"
#include "proc/process.h"
#include "proc/safe_open.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

char *program_of(pid_t tid)
{
	g_autofree char *link = thread_path(tid, "exe");
	char *path = g_file_read_link(link, NULL);
	if (path)
		remove_deleted_mark(path);
	return path;
}

static void mapping_deinit(void *mapping)
{
	g_free(((struct mapping *)mapping)->path);
}

/* A line is "FROM-TO MODE OFFSET DEVICE INODE PATH". */
static void add_mapping(GArray *mappings, const char *line)
{
	enum { RANGE, MODE, OFFSET, DEVICE, INODE, PATH, FIELDS };
	g_auto(GStrv) fields = strchr(line, '/') ? g_strsplit(line, " ", FIELDS) : NULL;
	if (!fields || g_strv_length(fields) < FIELDS || *g_strchug(fields[PATH]) != '/')
		return;
	char *dash;
	struct mapping mapping = {.from = g_ascii_strtoull(fields[RANGE], &dash, 16),
	                          .offset = g_ascii_strtoull(fields[OFFSET], NULL, 16),
	                          .inode = g_ascii_strtoull(fields[INODE], NULL, 10),
	                          .path = g_strdup(fields[PATH]),
	                          .is_executable = strchr(fields[MODE], 'x')};
	mapping.to = g_ascii_strtoull(dash + 1, NULL, 16);
	mapping.is_deleted = remove_deleted_mark(mapping.path);
	g_array_append_val(mappings, mapping);
}

GArray *read_mappings(pid_t tid)
{
	g_autofree char *path = thread_path(tid, "maps"), *text = read_regular(path);
	if (!text)
		return NULL;
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	g_array_set_clear_func(mappings, mapping_deinit);
	for (char *rest = text; rest;)
		add_mapping(mappings, strsep(&rest, "\n"));
	return mappings;
}

int open_root_of(pid_t tid)
{
	return open_process_file(OUR_PROC, tid, "root", O_PATH | O_DIRECTORY);
}

/* The kernel's paths have no links, so one on the way was put there since. */
static bool has_file(int root, const struct mapping *mapping)
{
	struct stat status;
	const int fd = resolve_in_root(root, mapping->path, false);
	if (fd < 0)
		return false;
	const bool is_same = fstat(fd, &status) == 0 && status.st_ino == mapping->inode;
	close(fd);
	return is_same;
}

/* A path counts from the process's root, but from ours after a chroot in our mount namespace. */
int open_root_of_mapping(pid_t tid, const struct mapping *mapping)
{
	const int theirs = open_root_of(tid);
	if (theirs < 0 || has_file(theirs, mapping))
		return theirs;
	const int ours = open_root_of(getpid());
	const bool is_ours = has_file(ours, mapping);
	close(is_ours ? theirs : ours);
	return is_ours ? ours : theirs;
}

int open_mapped_file(pid_t tid, const struct mapping *mapping, int flags)
{
	if (mapping->is_deleted) {
		g_autofree char *program = program_of(tid);
		g_autofree char *name = g_strcmp0(program, mapping->path) == 0
		                                ? g_strdup("exe")
		                                : g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64,
		                                                  mapping->from, mapping->to);
		return reopen_regular(open_process_file(OUR_PROC, tid, name, O_PATH), flags);
	}
	const int root = open_root_of_mapping(tid, mapping);
	if (root < 0)
		return -1;
	const int fd = reopen_regular(resolve_in_root(root, mapping->path, false), flags);
	close(root);
	return fd;
}
