#include "runtime/log_file.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "base/warn.h"
#include "record/render.h"
#include "sample/calibration.h"
#include "store/paths.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct lock writing;
static char written_path[RECORD_PATH_BYTES]; /* It is empty until this image has a log. */

struct output {
	long fd, error;
	uint32_t snapshot;
};

static void render(struct writer *out, struct output *output)
{
	/* Other threads may still be adding to the record, but whatever they link is mapped. */
	struct rendering r = {.view = record_view(record, RECORD_BYTES),
	                      .out.text = out,
	                      .now = record->end_ticks ? record->end_ticks : clock_now(),
	                      .snapshot = output->snapshot,
	                      .cell_count = record->cell_count};
	struct cell_times few_cells[256] = {{0}};
	const size_t size = (r.cell_count + 1) * sizeof *r.cells;
	r.cells = size <= sizeof few_cells ? few_cells : system_map(size);
	if (r.cells)
		record_render(&r);
	else
		output->error = -ENOMEM;
	if (r.cells && r.cells != few_cells)
		sys(munmap, r.cells, size);
}

static void flush(struct writer *out)
{
	struct output *output = out->context;
	if (!output->error)
		output->error = system_write(output->fd, out->buffer, out->used);
	out->used = 0;
}

static void enlarge(struct writer *out)
{
	const long address = sys(mremap, out->buffer, out->size, out->size * 2, MREMAP_MAYMOVE);
	if (address < 0)
		return;
	out->buffer = (char *)address;
	out->size *= 2;
}

/* The log goes in one write, so that those of several processes do not mingle. */
static void write_to_stderr(struct output *output)
{
	enum { FIRST_BYTES = 64 << 10 };
	struct writer out = {
	        .buffer = system_map(FIRST_BYTES), .size = FIRST_BYTES, .make_room = enlarge};
	if (!out.buffer) {
		output->error = -ENOMEM;
		return;
	}
	render(&out, output);
	if (!output->error)
		output->error = system_write_stderr(out.buffer, out.used);
	sys(munmap, out.buffer, out.size);
}

static long move_without_replacing(const char *from, const char *to)
{
	const long error = sys(renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
	if (error != -EINVAL && error != -ENOSYS)
		return error;
	/* Some file systems, such as NFS, can do this only with a link. */
	const long linked = sys(linkat, AT_FDCWD, from, AT_FDCWD, to);
	return linked < 0 ? linked : sys(unlinkat, AT_FDCWD, from);
}

static long move_into_place(const char *temporary)
{
	enum { SMALL_NUMBERS = 16 };
	if (*written_path)
		return sys(renameat, AT_FDCWD, temporary, AT_FDCWD, written_path);
	long error = -EEXIST;
	for (uint32_t attempt = 0; attempt < PATH_ATTEMPTS && error == -EEXIST; attempt++) {
		/* Where many processes are given one name, their ids keep them from all trying the
		 * same. */
		const uint32_t base =
		        attempt < SMALL_NUMBERS ? 0 : record->identity.pid * SMALL_NUMBERS;
		struct writer name = WRITER(written_path);
		put_numbered_path(&name, record->identity.log_path, base + attempt);
		error = move_without_replacing(temporary, writer_string(&name));
	}
	if (error)
		*written_path = '\0';
	return error;
}

static void write_to_file(struct output *output)
{
	const char *path = record->identity.log_path;
	struct stat status;
	/* A device such as /dev/null means that no log is wanted. */
	if (sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISCHR(status.st_mode))
		return;

	char temporary[RECORD_PATH_BYTES + 64], buffer[16 << 10];
	struct writer name = WRITER(temporary);
	put_bytes(&name, path, (size_t)(base_name(path) - path));
	put_text(&name, ".wallprof.");
	put_unsigned(&name, record->identity.pid);
	put_text(&name, ".");
	put_hex(&name, record->identity.start_ns);
	output->fd = sys(openat, AT_FDCWD, writer_string(&name),
	                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (output->fd < 0) {
		output->error = output->fd;
		return;
	}
	struct writer out = {
	        .buffer = buffer, .size = sizeof buffer, .make_room = flush, .context = output};
	render(&out, output);
	flush(&out);
	sys(close, output->fd);
	if (!output->error)
		output->error = move_into_place(temporary);
	if (output->error)
		sys(unlinkat, AT_FDCWD, temporary);
}

static uint64_t status_bytes(const char *status, const char *key)
{
	const char *at = strstr(status, key);
	if (!at)
		return 0;
	at += strlen(key);
	at += strspn(at, " \t");
	return parse_digits(&at) * 1024;
}

static void measure_memory(void)
{
	char status[2048];
	system_read("/proc/thread-self/status", status, sizeof status);
	const uint64_t files = status_bytes(status, "RssFile:") + status_bytes(status, "RssShmem:");
	record->peak_rss_bytes = status_bytes(status, "VmHWM:");
	record->peak_anonymous_bytes = rise_between(files + record->used, record->peak_rss_bytes);
}

static void write_log(void *output)
{
	measure_memory();
	calibration_update_clocks();
	if (record->identity.log_path[0])
		write_to_file(output);
	else
		write_to_stderr(output);
}

/* Signals are blocked while the lock is held, so no handler can wait for its own thread. */
static long write_under_lock(enum record_state state, uint32_t snapshot)
{
	struct output output = {.snapshot = snapshot};
	uint64_t mask;
	if (!system_allows(SYS_close) || !system_block_signals(&mask))
		return -EPERM;
	if (lock_take(&writing)) {
		if (record->state != RECORD_LOGGED && !side_stack_run(write_log, &output, JOB_LONG))
			output.error = -ENOMEM;
		if (!output.error && state != RECORD_RUNNING)
			record->state = RECORD_LOGGED;
		lock_release(&writing);
	} else {
		output.error = -EBUSY;
	}
	system_restore_signals(mask);
	return output.error;
}

void log_file_write(enum record_state state)
{
	const char *path = record->identity.log_path;
	/* What went to stderr cannot be taken back if an exec fails, only superseded. */
	const bool is_snapshot = state == RECORD_RUNNING || (state == RECORD_EXECED && !*path);
	/* The record is completed first, so that it can be recovered whatever happens next. */
	if (state != RECORD_RUNNING) {
		record->end_ticks = clock_now();
		record->state = state;
	}
	const long error = write_under_lock(
	        state,
	        is_snapshot ? __atomic_add_fetch(&record->snapshots, 1, __ATOMIC_RELAXED) : 0);
	if (error)
		warn_about_output("cannot write", *path ? path : "stderr", error,
		                  mapping_has_file() ? "'wallprof recover' can write it"
		                                     : "the profile is lost");
}

void log_file_retract(void)
{
	record->state = RECORD_RUNNING;
	record->end_ticks = 0;
	if (*written_path || !record->identity.log_path[0])
		log_file_write(RECORD_RUNNING);
}

void log_file_after_fork(void)
{
	lock_release(&writing);
	*written_path = '\0';
}
