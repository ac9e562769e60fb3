#include "reader/record_file.h"

#include "profile/write.h"
#include "reader/directory.h"
#include "record/render.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void leftover_clear(struct leftover *leftover)
{
	if (leftover->log)
		g_string_free(leftover->log, true);
	leftover->log = NULL;
}

uint64_t record_now(const struct record *record)
{
	const uint64_t age_ns = rise_between(record->identity.start_monotonic_ns, monotonic_ns());
	return record->identity.start_ticks + round_unsigned((double)age_ns / record->ns_per_tick);
}

bool record_is_alive(int fd)
{
	if (flock(fd, LOCK_EX | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}

bool leftover_render(void *bytes, size_t size, struct leftover *leftover, GError **error)
{
	struct record *record = bytes;
	if (!record || !record_is_sealed(bytes, size))
		return FAIL(error, "its header is damaged, or another build of wallprof wrote it");
	leftover->identity = record->identity;
	if (record->state == RECORD_LOGGED)
		return true;
	if (record->spilled)
		return FAIL(error, "the disk filled up while it was written");
	if (record->state > RECORD_LOGGED || record->used > size || !record->threads ||
	    !(record->ns_per_tick > 1e-3 && record->ns_per_tick < 1e3))
		return FAIL(error, "it is damaged");

	struct record_view view = record_view(record, size);
	uint64_t now = record_last_seen(&view);
	if (leftover->alive && !record->end_ticks)
		now += rise_between(now, record_now(record));
	char buffer[4096];
	struct line_writer out =
	        string_writer(leftover->log = g_string_new(NULL), buffer, sizeof buffer);
	/* A running process will write a better log, and every dump so far is an earlier one. */
	record_render(&view, now, leftover->alive ? record->snapshots + 1 : 0, &out);
	out.make_room(&out);
	if (!view.damaged)
		return true;
	leftover_clear(leftover);
	return FAIL(error, "it is damaged");
}

/* A copy, since a mapping could shrink or change under the checks. */
static bool load_once(int fd, struct leftover *leftover, GError **error)
{
	enum { GROWTH = 1 << 16 };
	struct record header = {0};
	const ssize_t got = pread(fd, &header, sizeof header, 0);
	const bool sealed = got > 0 && record_is_sealed(&header, (size_t)got);
	const size_t wanted =
	        sealed ? MIN((size_t)header.used + (leftover->alive ? GROWTH : 0), RECORD_BYTES)
	               : sizeof header;
	void *bytes = aligned_alloc(_Alignof(struct record), wanted / 64 * 64 + 64);
	const ssize_t size = bytes ? pread(fd, bytes, wanted, 0) : -1;
	const bool sound = leftover_render(bytes, size < 0 ? 0 : (size_t)size, leftover, error);
	free(bytes);
	return sound;
}

bool leftover_load(const char *path, struct leftover *leftover, GError **error)
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return FAIL(error, "cannot open %s: %s", path, g_strerror(errno));
	/* A host takes its lock before it seals the header, and testing the lock earlier could make
	 * it fail to. So a new record that is not sealed yet is taken to be alive, and empty. */
	struct record header = {0};
	struct stat status;
	const bool unsealed = pread(fd, &header, sizeof header, 0) >= 0 && !header.checksum;
	if (unsealed && fstat(fd, &status) == 0 &&
	    (status.st_size == 0 || status.st_size == RECORD_BYTES) &&
	    time(NULL) - status.st_mtime < 2 && !header.threads) {
		close(fd);
		return leftover->alive = true;
	}
	leftover->alive = record_is_alive(fd);
	/* A writer can make a copy look damaged, so a running process gets more tries. */
	bool sound = false;
	for (int tries = leftover->alive ? 20 : 1; !sound && tries--;)
		sound = load_once(fd, leftover, tries ? NULL : error);
	close(fd);
	g_prefix_error(error, "record %s is refused: ", path);
	return sound;
}

void leftovers_bound_for(const char *directory, GPtrArray *paths)
{
	g_autofree char *home = private_directory(false);
	g_autoptr(GPtrArray) found =
	        home && !is_same_file(home, directory) ? list_directory(home, NULL) : NULL;
	for (guint i = 0; found && i < found->len; i++) {
		struct record header;
		const int fd = g_str_has_suffix(found->pdata[i], RECORD_SUFFIX)
		                       ? open(found->pdata[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC)
		                       : -1;
		if (fd < 0)
			continue;
		const bool sealed = read(fd, &header, sizeof header) == sizeof header &&
		                    record_is_sealed(&header, sizeof header);
		g_autofree char *bound_for = sealed && *header.identity.log_path
		                                     ? g_path_get_dirname(header.identity.log_path)
		                                     : NULL;
		if (bound_for && is_same_file(bound_for, directory) &&
		    header.identity.pid != (uint32_t)getpid())
			g_ptr_array_add(paths, g_strdup(found->pdata[i]));
		close(fd);
	}
}
