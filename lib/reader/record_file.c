#include "reader/record_file.h"

#include "proc/safe_open.h"
#include "profile/write.h"
#include "reader/directory.h"
#include "record/render.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

void record_file_deinit(struct record_file *file)
{
	if (file->log)
		g_string_free(g_steal_pointer(&file->log), true);
}

uint64_t record_now(const struct record *record)
{
	const uint64_t age_ns = rise_between(record->identity.start_monotonic_ns, monotonic_ns());
	return record->identity.start_ticks + round_unsigned((double)age_ns / record->ns_per_tick);
}

bool record_read_header(int fd, struct record *header)
{
	*header = (struct record){0};
	return pread(fd, header, sizeof *header, 0) == sizeof *header &&
	       record_is_sealed(header, sizeof *header);
}

/* The kernel marks a thread's robust mutex when the thread ends. It cannot mark a copy of the file,
 * or one from before the last boot. */
static bool has_live_thread(int fd)
{
	struct record header;
	struct record_thread thread;
	struct stat status;
	struct timespec uptime;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	if (!record_read_header(fd, &header) || fstat(fd, &status) != 0 ||
	    status.st_ino != header.identity.inode ||
	    (time_t)(header.identity.start_ns / 1000000000) < time(NULL) - uptime.tv_sec - 1)
		return false;
	record_offset next = header.threads;
	for (size_t left = MIN(header.used, RECORD_BYTES) / sizeof thread; left && next;
	     left--, next = thread.next) {
		if (pread(fd, &thread, sizeof thread, next) != sizeof thread)
			return false;
		const uint32_t owner = (uint32_t)thread.alive.__data.__lock;
		if ((owner & (FUTEX_TID_MASK | FUTEX_OWNER_DIED)) == thread.tid)
			return true;
	}
	return false;
}

bool record_is_alive(int fd)
{
	/* On overlayfs a mapping holds the file underneath, and so loses the lock. */
	struct statfs system;
	if (fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
	    has_live_thread(fd))
		return true;
	if (flock(fd, LOCK_EX | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}

bool record_file_render(void *bytes, size_t size, struct record_file *file, GError **error)
{
	struct record *record = bytes;
	if (!record_is_sealed(bytes, size))
		return FAIL(error, "its header is damaged, or another build of wallprof wrote it");
	file->identity = record->identity;
	file->has_exited = record->state != RECORD_RUNNING;
	if (record->state == RECORD_LOGGED ||
	    (record->identity.is_injected && !file->takes_injected))
		return true;
	if (record->spilled)
		return FAIL(error, "the disk filled up while it was written");
	if (record->state > RECORD_LOGGED || record->used > size || !record->threads ||
	    !(record->ns_per_tick > 1e-3 && record->ns_per_tick < 1e3))
		return FAIL(error, "it is damaged");

	struct writer text = string_writer();
	/* A running process will write a better log, and every dump so far is an earlier one. */
	struct rendering r = {.view = record_view(record, size),
	                      .identity = &record->identity,
	                      .out.text = &text,
	                      .snapshot = file->alive ? record->snapshots + 1 : 0};
	r.notes = record_notes(&r.view);
	r.now = record_last_seen(&r.view);
	if (file->alive && !record->end_ticks)
		r.now += rise_between(r.now, record_now(record));
	record_render(&r);
	file->log = string_writer_end(&text);
	if (!r.view.damaged)
		return true;
	record_file_deinit(file);
	return FAIL(error, "it is damaged");
}

/* The record is copied, since a mapping could shrink or change under the checks. */
static bool load_once(int fd, struct record_file *file, GError **error)
{
	enum { ROOM_TO_GROW = 64 << 10 };
	struct record header;
	const size_t used = record_read_header(fd, &header) ? header.used : 0;
	const size_t wanted = MIN(used + ROOM_TO_GROW, RECORD_BYTES);
	void *bytes = g_aligned_alloc(wanted, 1, _Alignof(struct record));
	const ssize_t size = pread(fd, bytes, wanted, 0);
	const bool ok = record_file_render(bytes, (size_t)MAX(size, 0), file, error);
	g_aligned_free(bytes);
	return ok;
}

/* Tells whether the host has yet to seal the header, or was killed before it could. */
static bool is_unsealed(int fd, struct stat *status)
{
	struct record header;
	return !record_read_header(fd, &header) && !header.checksum && fstat(fd, status) == 0 &&
	       (status->st_size == 0 || status->st_size == RECORD_BYTES);
}

bool record_is_in_use(int fd)
{
	enum { SETUP_SECONDS = 2 };
	struct stat status;
	/* A test of the lock could make a host fail to take it, so there the file's age decides. */
	return is_unsealed(fd, &status) ? time(NULL) - status.st_mtime < SETUP_SECONDS
	                                : record_is_alive(fd);
}

bool record_file_read(int fd, struct record_file *file, GError **error)
{
	/* A writer can make a copy look damaged, so a running process gets many tries. */
	enum { TRIES_IF_ALIVE = 20 };
	struct stat status;
	if (fstat(fd, &status) != 0)
		return FAIL(error, "%s", g_strerror(errno));
	bool ok = is_unsealed(fd, &status);
	file->owner = status.st_uid;
	file->alive = record_is_in_use(fd);
	for (int tries_left = file->alive ? TRIES_IF_ALIVE : 1; !ok && tries_left--;)
		ok = load_once(fd, file, tries_left ? NULL : error);
	return ok;
}

bool record_file_load(const char *path, struct record_file *file, GError **error)
{
	const int fd = open_regular(AT_FDCWD, path, O_RDONLY);
	if (fd < 0)
		return FAIL(error, "cannot open %s: %s", path, g_strerror(errno));
	const bool ok = record_file_read(fd, file, error);
	close(fd);
	g_prefix_error(error, "record %s is refused: ", path);
	return ok;
}

static bool is_meant_for(const char *path, const char *directory, uint64_t run)
{
	struct record header;
	const int fd = open_regular(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW);
	if (fd < 0)
		return false;
	/* The tool itself may be running under the preload. */
	const bool has_log = record_read_header(fd, &header) && *header.identity.log_path &&
	                     header.identity.pid != (uint32_t)getpid() &&
	                     (!run || header.identity.run == run);
	close(fd);
	g_autofree char *meant_for = has_log ? g_path_get_dirname(header.identity.log_path) : NULL;
	g_autofree char *home = g_path_get_dirname(path);
	return meant_for && is_same_file(meant_for, directory) && !is_same_file(home, directory);
}

void add_records_meant_for(const char *directory, uint64_t run, GPtrArray *paths)
{
	g_autoptr(GPtrArray) found = list_private_records(run != 0);
	EACH (const char, path, found)
		if (is_meant_for(path, directory, run))
			g_ptr_array_add(paths, g_strdup(path));
}

uint64_t log_header_number(const char *path, const char *key)
{
	enum { HEADER_LINE_BYTES = 8192 };
	char line[HEADER_LINE_BYTES];
	g_autofree char *start = g_strconcat(" ", key, "=", NULL);
	FILE *file = fdopen(open_regular(AT_FDCWD, path, O_RDONLY), "r");
	const char *pair = file && fgets(line, sizeof line, file) ? strstr(line, start) : NULL;
	if (file)
		fclose(file);
	return pair ? g_ascii_strtoull(pair + strlen(start), NULL, 10) : 0;
}

uint64_t run_of_file(const char *path)
{
	struct record header;
	if (!g_str_has_suffix(path, RECORD_SUFFIX))
		return log_header_number(path, "run");
	const int fd = open_regular(AT_FDCWD, path, O_RDONLY);
	const bool is_sealed = record_read_header(fd, &header);
	close(fd);
	return is_sealed ? header.identity.run : 0;
}
