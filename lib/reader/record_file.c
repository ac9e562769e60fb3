#include "reader/record_file.h"

#include "profile/write.h"
#include "reader/directory.h"
#include "record/render.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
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

bool record_is_alive(int fd)
{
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
	if (record->state == RECORD_LOGGED)
		return true;
	if (record->spilled)
		return FAIL(error, "the disk filled up while it was written");
	if (record->state > RECORD_LOGGED || record->used > size || !record->threads ||
	    record->cell_count > size / sizeof(struct record_cell) ||
	    !(record->ns_per_tick > 1e-3 && record->ns_per_tick < 1e3))
		return FAIL(error, "it is damaged");

	struct writer text = string_writer();
	g_autofree struct cell_times *cells = g_new0(struct cell_times, record->cell_count + 1);
	/* A running process will write a better log, and every dump so far is an earlier one. */
	struct rendering r = {.view = record_view(record, size),
	                      .out.text = &text,
	                      .cells = cells,
	                      .cell_count = record->cell_count,
	                      .snapshot = file->alive ? record->snapshots + 1 : 0};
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

/* A host takes its lock before it seals the header, and a test of the lock could make it fail to.
 * So a young record that is not sealed yet is taken to be alive, and empty. */
static bool is_being_set_up(int fd)
{
	struct record header;
	struct stat status;
	return !record_read_header(fd, &header) && !header.checksum && fstat(fd, &status) == 0 &&
	       (status.st_size == 0 || status.st_size == RECORD_BYTES) &&
	       time(NULL) - status.st_mtime < 2;
}

bool record_file_load(const char *path, struct record_file *file, GError **error)
{
	/* A writer can make a copy look damaged, so a running process gets many tries. */
	enum { TRIES_IF_ALIVE = 20 };
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return FAIL(error, "cannot open %s: %s", path, g_strerror(errno));
	bool ok = is_being_set_up(fd);
	file->alive = ok || record_is_alive(fd);
	for (int tries_left = file->alive ? TRIES_IF_ALIVE : 1; !ok && tries_left--;)
		ok = load_once(fd, file, tries_left ? NULL : error);
	close(fd);
	g_prefix_error(error, "record %s is refused: ", path);
	return ok;
}

static bool is_meant_for(const char *path, const char *directory)
{
	struct record header;
	const int fd = g_str_has_suffix(path, RECORD_SUFFIX)
	                       ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
	                       : -1;
	if (fd < 0)
		return false;
	/* The tool itself may be running under the preload. */
	const bool has_log = record_read_header(fd, &header) && *header.identity.log_path &&
	                     header.identity.pid != (uint32_t)getpid();
	close(fd);
	g_autofree char *meant_for = has_log ? g_path_get_dirname(header.identity.log_path) : NULL;
	return meant_for && is_same_file(meant_for, directory);
}

void add_records_meant_for(const char *directory, GPtrArray *paths)
{
	g_autofree char *home = private_directory(false);
	g_autoptr(GPtrArray) found =
	        home && !is_same_file(home, directory) ? list_directory(home, NULL) : NULL;
	for (guint i = 0; found && i < found->len; i++)
		if (is_meant_for(found->pdata[i], directory))
			g_ptr_array_add(paths, g_strdup(found->pdata[i]));
}
